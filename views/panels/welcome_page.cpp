#include "views/panels/welcome_page.h"

#include "views/look/style.h"
#include "views/look/symbols.h"
#include "views/look/theme.h"
#include "views/panels/labels.h"
#include "views/panels/laid_out_button.h"

#include <QAction>
#include <QFileInfo>
#include <QFontDatabase>
#include <QPainter>
#include <QPushButton>
#include <QVBoxLayout>

namespace dg {
namespace {

struct Example {
    const char *file, *title, *description;
};
constexpr Example kExamples[] = {
    {"digits.json", QT_TR_NOOP("Handwritten digits"),
     QT_TR_NOOP("A trained classifier with labelled samples. See what int8 costs it, layer by layer.")},
    {"fashion.json", QT_TR_NOOP("Clothes, lost in int8"),
     QT_TR_NOOP("A trained classifier that collapses when it is quantized. See where, and cure it with one click.")},
    {"notes.json", QT_TR_NOOP("Notes in a stream"),
     QT_TR_NOOP("A trained listener that keeps state from call to call. See its loop, and its error over time.")},
    {"keyword_spotter.pt2", QT_TR_NOOP("Keyword spotter"),
     QT_TR_NOOP("A small audio network that runs wholly on the NPU. Pin an op, and see its partition split.")},
    {"gelu_classifier.pt2", QT_TR_NOOP("Classifier with a GELU"),
     QT_TR_NOOP("One op in the middle stays on the CPU. See why, and what it does to the rest.")},
    {"sensor_gru.pt2", QT_TR_NOOP("Sensor GRU"),
     QT_TR_NOOP("A recurrent network that one NPU takes and another does not. Apply a remedy.")},
};

QLabel* headingLabel(const QString& text, double scale = 1.15) {
    auto* label = new QLabel(text);
    label->setFont(weighted(label->font(), QFont::DemiBold, scale));
    return label;
}

class ExamplePicture : public QWidget {
public:
    explicit ExamplePicture(QString symbol) : m_symbol(std::move(symbol)) { setFixedHeight(84); }

protected:
    void paintEvent(QPaintEvent*) override {
        const Theme theme(palette());
        QPainter painter(this);
        paintRounded(painter, rect(), Theme::mix(theme.card, theme.npu, 0.11), Qt::transparent);
        paintSymbol(painter, m_symbol, QRect(width() / 2 - 32, height() / 2 - 32, 64, 64), theme.npu);
    }

private:
    QString m_symbol;
};

QPushButton* rowChoice(const QString& name, const QString& title, const QString& description) {
    auto* button = new LaidOutButton(name, title);
    auto* row = new QHBoxLayout(button);
    row->setContentsMargins(12, 7, 12, 7);
    QLabel *first = titleLabel(title), *second = helpLabel(description);
    for (QLabel* label : {first, second}) label->setWordWrap(false);
    second->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    button->setToolTip(description.toHtmlEscaped());
    row->addWidget(first);
    row->addWidget(second, 1);
    return button;
}

/// An action's data is how far the user has come.
QPushButton* lessonChoice(QAction& lesson) {
    auto* button = new LaidOutButton(lesson.objectName(), lesson.iconText());
    auto* row = new QHBoxLayout(button);
    row->setContentsMargins(10, 6, 10, 6);
    QLabel *title = titleLabel(lesson.iconText()), *progress = helpLabel(lesson.data().toString());
    for (QLabel* label : {title, progress}) label->setWordWrap(false);
    title->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    button->setToolTip(lesson.toolTip().toHtmlEscaped());
    row->addWidget(title, 1);
    row->addWidget(progress);
    QObject::connect(button, &QPushButton::clicked, &lesson, &QAction::trigger);
    QObject::connect(&lesson, &QAction::changed, progress,
                     [progress, &lesson] { progress->setText(lesson.data().toString()); });
    return button;
}

QLayout* lessonList(const QList<QAction*>& lessons) {
    auto* grid = new QGridLayout;
    const auto rows = static_cast<int>((lessons.size() + 1) / 2);
    for (int index = 0; index < lessons.size(); ++index)
        grid->addWidget(lessonChoice(*lessons[index]), index % rows, index / rows);
    auto* column = new QVBoxLayout;
    column->addWidget(headingLabel(WelcomePage::tr("Take the course")));
    column->addLayout(grid);
    column->addStretch();
    return column;
}

} // namespace

WelcomePage::WelcomePage(const QString& examplesFolder, QAction& open, const QList<QAction*>& lessons)
    : m_recent(new QVBoxLayout) {
    setFrameShape(QFrame::NoFrame);
    setWidgetResizable(true);
    setAlignment(Qt::AlignCenter);
    auto* examples = new QHBoxLayout;
    examples->setSpacing(10);
    for (const Example& example : kExamples) {
        const QString name = QString(example.file).section('.', 0, 0);
        auto* button = new LaidOutButton(name, tr(example.title));
        auto* column = new QVBoxLayout(button);
        column->addWidget(new ExamplePicture(name));
        column->addWidget(titleLabel(tr(example.title)));
        column->addWidget(helpLabel(tr(example.description)));
        column->addStretch();
        connect(button, &QPushButton::clicked, this,
                [=, this] { emit exampleChosen(examplesFolder + "/" + example.file); });
        examples->addWidget(button, 1);
    }
    auto* below = new QHBoxLayout;
    below->setSpacing(8);
    below->addLayout(makeOwnColumn(open), 1);
    below->addSpacing(20);
    below->addLayout(lessonList(lessons), 1);

    auto* page = new QWidget;
    page->setMaximumWidth(1240);
    auto* column = new QVBoxLayout(page);
    column->setContentsMargins(24, 12, 24, 12);
    column->addStretch();
    column->addWidget(headingLabel("Delegraph", 2.6));
    column->addWidget(helpLabel(
        tr("See what your PyTorch model does on a small NPU: is it right, is it fast enough, and does it fit?")));
    column->addSpacing(14);
    column->addWidget(headingLabel(tr("Try an example")));
    column->addLayout(examples);
    column->addSpacing(14);
    column->addLayout(below);
    column->addStretch();
    setWidget(page);
}

QLayout* WelcomePage::makeOwnColumn(QAction& open) {
    auto* code = new QLabel(
        "program = torch.export.export(model.eval(), (example_input,))\ntorch.export.save(program, \"model.pt2\")");
    code->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
    code->setTextInteractionFlags(Qt::TextSelectableByMouse);
    code->setBackgroundRole(QPalette::AlternateBase);
    code->setAutoFillBackground(true);
    code->setMargin(12);
    auto* browse = new QPushButton(tr("Open a model…"));
    setPrimary(*browse);
    connect(browse, &QPushButton::clicked, &open, &QAction::trigger);
    auto* row = new QHBoxLayout;
    row->addWidget(browse);
    row->addWidget(helpLabel(tr("Or drop a .pt2, .pte, .tflite, .tosa or .vgf file on this window.")), 1);
    auto* column = new QVBoxLayout;
    column->addWidget(headingLabel(tr("Bring your own model")));
    column->addWidget(code);
    column->addLayout(row);
    column->addSpacing(8);
    column->addLayout(m_recent);
    column->addStretch();
    return column;
}

void WelcomePage::setRecent(const QStringList& files) {
    constexpr int kListed = 3;
    while (const std::unique_ptr<QLayoutItem> item{m_recent->takeAt(0)}) item->widget()->deleteLater();
    if (!files.empty()) m_recent->addWidget(headingLabel(tr("Go on where you were")));
    for (const QString& file : files.mid(0, kListed)) {
        QPushButton* button = rowChoice("recentFile", QFileInfo(file).fileName(), QFileInfo(file).path());
        connect(button, &QPushButton::clicked, this, [=, this] { emit recentChosen(file); });
        m_recent->addWidget(button);
    }
}

} // namespace dg
