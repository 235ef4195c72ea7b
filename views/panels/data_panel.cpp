#include "views/panels/data_panel.h"
#include "engine/support/text.h"
#include "views/panels/labels.h"

#include <QCheckBox>
#include <QFormLayout>
#include <QLineEdit>
#include <QToolButton>

namespace dg {

DataPanel::DataPanel(Document& document) : m_document(document) {
    setWidgetResizable(true);
    setFrameShape(QFrame::NoFrame);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    auto* page = new QWidget;
    auto* layout = new QVBoxLayout(page);
    layout->setSpacing(3);
    addPath(*layout, "calibration", &Recipe::calibration, tr("Calibration"), tr("The model's example input"));
    addPath(*layout, "evaluation", &Recipe::evaluation, tr("Evaluation"), tr("The calibration samples"));
    addHoldOut(*layout);
    addPath(*layout, "labels", &Recipe::labels, tr("Labels"),
            tr("From the subfolders, or an array beside the samples"));
    addImageSettings(*layout);
    layout->addStretch();
    setWidget(page);
}

void DataPanel::addPath(QVBoxLayout& layout, const char* name, Path Recipe::* path, const QString& title,
                        const QString& whenEmpty) {
    auto* row = new QHBoxLayout;
    row->addWidget(titleLabel(title), 1);
    const auto addButton = [&](const char* suffix, const QString& text, const std::function<void()>& run) {
        auto* button = new QToolButton;
        button->setText(text);
        button->setObjectName(QString(name) + suffix);
        button->setAccessibleName(title + " " + text);
        connect(button, &QToolButton::clicked, this, run);
        row->addWidget(button);
        return button;
    };
    addButton("File", tr("File…"), [=, this] { emit pathWanted(path, /*isFolder=*/false); });
    if (path != &Recipe::labels)
        addButton("Folder", tr("Folder…"), [=, this] { emit pathWanted(path, /*isFolder=*/true); });
    QToolButton* clear = addButton("Clear", tr("Clear"), [=, this] { m_document.setPath(path, {}); });
    QLabel* shown = helpLabel({});
    shown->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    connect(&m_document, &Document::recipeChanged, shown, [=, this] {
        const Path& chosen = m_document.recipe().*path;
        const Path own = path == &Recipe::calibration && m_document.model()
                             ? calibrationOf(m_document.recipe(), m_document.model()->path)
                             : Path();
        shown->setText(chosen.empty() ? (own.empty() ? whenEmpty : qt(printable(own.filename().string())))
                                      : qt(printable((chosen / "").parent_path().filename().string())));
        shown->setToolTip(chosen.empty() ? QString() : Qt::convertFromPlainText(qt(chosen.string())));
        shown->setForegroundRole(chosen.empty() ? QPalette::PlaceholderText : QPalette::WindowText);
        clear->setEnabled(!chosen.empty());
    });
    layout.addLayout(row);
    layout.addWidget(shown);
    layout.addSpacing(14);
}

void DataPanel::addHoldOut(QVBoxLayout& layout) {
    auto* box = new QCheckBox(tr("Hold out every third calibration sample"));
    box->setObjectName("holdOut");
    box->setToolTip(tr("No scale comes from those, so they can show that the program is right"));
    connect(box, &QCheckBox::clicked, this, [this](bool holdsOut) {
        Recipe recipe = m_document.recipe();
        recipe.holdsOut = holdsOut;
        m_document.setRecipe(recipe, tr("Hold Out Samples"));
    });
    connect(&m_document, &Document::recipeChanged, box, [=, this] {
        box->setChecked(m_document.recipe().holdsOut);
        box->setEnabled(m_document.recipe().holdsOut || m_document.recipe().evaluation.empty());
    });
    layout.addWidget(box);
    layout.addSpacing(14);
}

void DataPanel::addImageSettings(QVBoxLayout& layout) {
    layout.addWidget(titleLabel(tr("Images")));
    layout.addWidget(helpLabel(tr("PNG and JPEG files are prepared as torchvision does. With no size given, each is "
                                  "scaled to cover the model's input.")));
    layout.addSpacing(4);
    auto* form = new QFormLayout;
    form->setHorizontalSpacing(8);
    for (const ImageSettingDef& setting : kImageSettings) {
        auto* line = new QLineEdit;
        line->setObjectName(QString("image:") + setting.key);
        line->setPlaceholderText(tr("e.g. %1").arg(setting.example));
        connect(&m_document, &Document::recipeChanged, line, [=, this] {
            const ImageSettings& given = m_document.recipe().images;
            line->setText(given.contains(setting.key) ? qt(given.at(setting.key)) : QString());
        });
        connect(line, &QLineEdit::editingFinished, this, [=, this] {
            Recipe recipe = m_document.recipe();
            recipe.images.erase(setting.key);
            if (!line->text().trimmed().isEmpty()) recipe.images[setting.key] = line->text().trimmed().toStdString();
            if (const auto usable = attempt([&] { return Preprocessing(recipe.images); }))
                m_document.setRecipe(recipe, tr("Set %1").arg(setting.key));
            else m_document.announce(usable.error());
        });
        form->addRow(setting.label, line);
    }
    layout.addLayout(form);
}

} // namespace dg
