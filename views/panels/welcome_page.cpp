#include "views/panels/welcome_page.h"

#include <QAction>
#include <QFontDatabase>
#include <QLabel>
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
    {"keyword_spotter.pt2", QT_TR_NOOP("Keyword spotter"),
     QT_TR_NOOP("A small audio network that runs wholly on the NPU. Pin an op, and see its partition split.")},
    {"gelu_classifier.pt2", QT_TR_NOOP("Classifier with a GELU"),
     QT_TR_NOOP("One op in the middle stays on the CPU. See why, and what it does to the rest.")},
};

QLabel* label(const QString& text, double scale, QFont::Weight weight) {
    auto* result = new QLabel(text);
    QFont font = result->font();
    font.setPointSizeF(font.pointSizeF() * scale);
    font.setWeight(weight);
    result->setFont(font);
    return result;
}

QPushButton* choice(const QString& title, const QString& description) {
    auto* button = new QPushButton;
    button->setAccessibleName(title);
    auto* layout = new QVBoxLayout(button);
    layout->setContentsMargins(14, 10, 14, 10);
    layout->setSpacing(2);
    layout->addWidget(label(title, 1, QFont::DemiBold));
    layout->addWidget(label(description, 1, QFont::Normal));
    button->setMinimumSize(layout->sizeHint());
    return button;
}

QLayout* lessonList(const QList<QAction*>& lessons) {
    auto* column = new QVBoxLayout;
    column->setSpacing(8);
    column->addWidget(label(WelcomePage::tr("Take a lesson"), 1.1, QFont::DemiBold));
    for (QAction* lesson : lessons) {
        auto* button = choice(lesson->iconText(), lesson->toolTip());
        button->setObjectName(lesson->objectName());
        QObject::connect(button, &QPushButton::clicked, lesson, &QAction::trigger);
        column->addWidget(button);
    }
    column->addStretch();
    return column;
}

} // namespace

WelcomePage::WelcomePage(const QString& examplesFolder, QAction& open, const QList<QAction*>& lessons) {
    setBackgroundRole(QPalette::Base);
    setAutoFillBackground(true);
    auto* column = new QVBoxLayout;
    column->setSpacing(8);

    column->addWidget(label(tr("Try an example"), 1.1, QFont::DemiBold));
    for (const Example& example : kExamples) {
        auto* button = choice(tr(example.title), tr(example.description));
        button->setObjectName(QString(example.file).section('.', 0, 0));
        connect(button, &QPushButton::clicked, this,
                [=, this] { emit exampleChosen(examplesFolder + "/" + example.file); });
        column->addWidget(button);
    }

    column->addSpacing(20);
    column->addWidget(label(tr("Or save your own model"), 1.1, QFont::DemiBold));
    auto* code = new QLabel(
        "program = torch.export.export(model.eval(), (example_input,))\ntorch.export.save(program, \"model.pt2\")");
    code->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
    code->setTextInteractionFlags(Qt::TextSelectableByMouse);
    code->setBackgroundRole(QPalette::Window);
    code->setAutoFillBackground(true);
    code->setMargin(12);
    column->addWidget(code);
    auto* browse = choice(tr("Open a model…"),
                          tr("Or a finished .pte, .tflite or .tosa file. You can also drop one on this window."));
    connect(browse, &QPushButton::clicked, &open, &QAction::trigger);
    column->addWidget(browse);
    column->addStretch();

    auto* grid = new QGridLayout(this);
    grid->setHorizontalSpacing(32);
    grid->addWidget(label("Delegraph", 2.8, QFont::DemiBold), 1, 1);
    grid->addWidget(label(tr("See what your PyTorch model does on a small NPU, and why."), 1.25, QFont::Normal), 2, 1,
                    1, 2);
    grid->setRowMinimumHeight(3, 16);
    grid->addLayout(column, 4, 1);
    grid->addLayout(lessonList(lessons), 4, 2);
    for (const int margin : {0, 3}) grid->setColumnStretch(margin, 1);
    for (const int margin : {0, 5}) grid->setRowStretch(margin, 1);
}

} // namespace dg
