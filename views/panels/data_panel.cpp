#include "views/panels/data_panel.h"
#include "engine/support/text.h"
#include "views/panels/labels.h"

#include <QCheckBox>
#include <QFormLayout>
#include <QLineEdit>
#include <QToolButton>

namespace dg {
namespace {

QFormLayout* formIn(QVBoxLayout& layout) {
    auto* form = new QFormLayout;
    form->setHorizontalSpacing(8);
    layout.addLayout(form);
    return form;
}

} // namespace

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
    addCallSettings(*layout);
    addImageSettings(*layout);
    addAudioSettings(*layout);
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

QLineEdit* DataPanel::lineFor(const QString& name, const QString& example,
                              const std::function<std::string(const Recipe&)>& get,
                              const std::function<void(Recipe&, const std::string&)>& set) {
    auto* line = new QLineEdit;
    line->setObjectName(name);
    line->setPlaceholderText(tr("e.g. %1").arg(example));
    connect(&m_document, &Document::recipeChanged, line, [=, this] { line->setText(qt(get(m_document.recipe()))); });
    connect(line, &QLineEdit::editingFinished, this, [=, this] {
        Recipe recipe = m_document.recipe();
        if (const auto usable = attempt([&] { set(recipe, line->text().trimmed().toStdString()); }))
            m_document.setRecipe(recipe, tr("Set %1").arg(name.section(':', -1)));
        else m_document.announce(usable.error());
    });
    return line;
}

QLineEdit* DataPanel::lineFor(const QString& group, Settings Recipe::* settings, const char* key,
                              const QString& example) {
    return lineFor(
        group + ":" + key, example,
        [=](const Recipe& recipe) {
            return (recipe.*settings).contains(key) ? (recipe.*settings).at(key) : std::string();
        },
        [=](Recipe& recipe, const std::string& text) {
            (recipe.*settings).erase(key);
            if (!text.empty()) (recipe.*settings)[key] = text;
            const Preprocessing mustBeUsable(recipe.images);
        });
}

void DataPanel::addCallSettings(QVBoxLayout& layout) {
    layout.addWidget(titleLabel(tr("State")));
    auto* box = new QCheckBox(tr("Samples are consecutive calls"));
    box->setObjectName("sequence");
    box->setToolTip(
        tr("Running and simulating then take a whole sequence, and an input that the model writes to is state"));
    connect(box, &QCheckBox::clicked, this, [this](bool isSequence) {
        Recipe recipe = m_document.recipe();
        recipe.isSequence = isSequence;
        m_document.setRecipe(recipe, tr("Take Samples as a Sequence"));
    });
    connect(&m_document, &Document::recipeChanged, box, [=, this] { box->setChecked(m_document.recipe().isSequence); });
    layout.addWidget(box);
    const auto setFeedback = [](Recipe& recipe, const std::string& text) {
        recipe.feedback.clear();
        for (const QString& entry : qt(text).remove(' ').split(',', Qt::SkipEmptyParts))
            recipe.feedback.push_back(entry.toStdString());
    };
    formIn(layout)->addRow(
        tr("Feed back"),
        lineFor(
            "feedback", "output_1=h", [](const Recipe& recipe) { return join(recipe.feedback, ", "); }, setFeedback));
    layout.addSpacing(14);
}

void DataPanel::addAudioSettings(QVBoxLayout& layout) {
    layout.addSpacing(14);
    layout.addWidget(titleLabel(tr("Audio")));
    layout.addWidget(helpLabel(tr("WAV and FLAC files are cut into frames of the input's length.")));
    layout.addSpacing(4);
    QFormLayout* form = formIn(layout);
    form->addRow(tr("Sample rate"), lineFor("audio", &Recipe::audio, "rate", "16000"));
    form->addRow(tr("Hop"), lineFor("audio", &Recipe::audio, "hop", "160"));
}

void DataPanel::addImageSettings(QVBoxLayout& layout) {
    layout.addWidget(titleLabel(tr("Images")));
    layout.addWidget(helpLabel(tr("PNG and JPEG files are prepared as torchvision does. With no size given, each is "
                                  "scaled to cover the model's input.")));
    layout.addSpacing(4);
    QFormLayout* form = formIn(layout);
    for (const ImageSettingDef& setting : kImageSettings)
        form->addRow(setting.label, lineFor("image", &Recipe::images, setting.key, setting.example));
}

} // namespace dg
