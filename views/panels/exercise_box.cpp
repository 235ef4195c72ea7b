#include "views/panels/exercise_box.h"

#include "engine/support/text.h"
#include "views/look/style.h"
#include "views/look/theme.h"
#include "views/panels/labels.h"
#include "views/panels/laid_out_button.h"

#include <QPainter>
#include <QTextDocument>
#include <QVBoxLayout>

namespace dg {
namespace {

QString goalHtml(const TaskCheck::Goal& goal, const Theme& theme) {
    const bool isMet = goal.found.isYes();
    const QString mark = isMet ? "✓" : goal.found.isNo() ? "✗" : "?";
    return QString("<div><b><span style='color:%1'>%2</span> %3</b></div><div style='color:%4'>%5</div>")
        .arg((isMet ? theme.added : theme.danger).name(), mark, qt(asMarkup(goal.wanted)), theme.faintText.name(),
             isMet ? "" : qt(asMarkup(goal.found.message.substr(0, goal.found.message.find(". ")))));
}

} // namespace

ExerciseBox::ExerciseBox(Document& document, const Lesson::Page& page)
    : m_document(document), m_page(page), m_column(new QVBoxLayout(this)), m_goals(wrappingLabel({})),
      m_verdict(titleLabel({})),
      m_check([this] { showGoals(); }, [this](const Error& error) { m_failure = error.what(); }) {
    m_column->setContentsMargins(8, 8, 8, 8);
    m_column->setSpacing(4);
    m_goals->setObjectName("lessonGoals");
    m_goals->setTextFormat(Qt::RichText);
    m_verdict->setObjectName("lessonVerdict");
    m_column->addWidget(m_goals);
    m_goals->setVisible(page.task() != nullptr);
    if (const auto* prediction = std::get_if<Prediction>(&page.exercise->kind)) addChoices(*prediction);
    if (const auto* hunt = std::get_if<Hunt>(&page.exercise->kind)) addPickButton(*hunt);
    m_column->addWidget(m_verdict);
    m_verdict->hide();
    addHelpButtons();
    // A verdict that is still on its way is about the recipe before.
    connect(&document, &Document::recipeChanged, this, [this] { m_check.cancel(); });
}

void ExerciseBox::addChoices(const Prediction& prediction) {
    for (size_t index = 0; index < prediction.choices.size(); ++index) {
        const QString text = qt(prediction.choices[index]).remove('`').remove("**");
        auto* button = new LaidOutButton(QString("lessonChoice%1").arg(index), text);
        auto* row = new QHBoxLayout(button);
        row->setContentsMargins(8, 4, 8, 4);
        row->addWidget(wrappingLabel(text));
        m_column->addWidget(button);
        connect(button, &QPushButton::clicked, this, [this, button, isRight = index == prediction.right] {
            button->setEnabled(isRight);
            if (isRight)
                for (QPushButton* other : findChildren<QPushButton*>(Qt::FindDirectChildrenOnly))
                    other->setVisible(other == button);
            say(isRight ? tr("Right.") : tr("Not that one. Think again."), isRight);
        });
    }
}

void ExerciseBox::addPickButton(const Hunt& hunt) {
    auto* button = new QPushButton(tr("It is the selected layer"));
    button->setObjectName("lessonPick");
    setPrimary(*button);
    m_column->addWidget(button);
    connect(button, &QPushButton::clicked, this, [this, &hunt] { pick(hunt); });
}

void ExerciseBox::addHelpButtons() {
    const Exercise& exercise = *m_page.exercise;
    auto *hint = new QPushButton(tr("Hint")), *answer = new QPushButton(tr("Show the solution"));
    hint->setObjectName("lessonHint");
    answer->setObjectName("lessonSolution");
    m_help = new QWidget;
    auto* row = new QHBoxLayout(m_help);
    row->setContentsMargins({});
    row->addWidget(hint);
    row->addWidget(answer);
    row->addStretch();
    m_column->addWidget(m_help);
    const bool isChoice = std::holds_alternative<Prediction>(exercise.kind);
    hint->setHidden(exercise.hints.empty());
    answer->setHidden(isChoice);
    m_help->setHidden(isChoice && exercise.hints.empty());
    connect(hint, &QPushButton::clicked, this, [this, hint] {
        hint->setEnabled(++m_hintsShown < std::ssize(m_page.exercise->hints));
        emit hintWanted(m_hintsShown);
    });
    connect(answer, &QPushButton::clicked, this, &ExerciseBox::answerWanted);
}

void ExerciseBox::pick(const Hunt& hunt) {
    const Node* selected = m_document.browser().selectedNode();
    if (!selected) return say(tr("Click a layer first, in the graph or the strip."), false);
    const NodeKey wanted = NodeKey::named(hunt.node, *m_document.browser().diagram()->graph);
    const bool isRight = wanted.origin >= 0 && std::ranges::count(selected->origins, wanted.origin) > 0;
    say(isRight ? tr("Right.") : tr("It is not %1. Look again.").arg(qt(printable(selected->name))), isRight);
}

void ExerciseBox::checkTask() {
    const Task* task = m_page.task();
    if (!task) return;
    m_failure = "The recipe does not compile.";
    if (!m_document.isUpToDate()) return m_document.runningJob() ? void() : m_check.clear();
    m_check.compute(tr("Checking the task"),
                    [start = m_document.session()->withRecipe(m_page.scene.project.recipe), task = *task,
                     recipe = m_document.recipe(), tools = m_document.toolSettings](const Job& job) {
                        return start->checkTask(task, recipe, tools, job);
                    });
}

/// The last verdict stays while the next is worked out, so that the box does not jump.
void ExerciseBox::showGoals() {
    m_goals->setEnabled(!isChecking());
    if (isChecking()) return;
    const std::optional<TaskCheck>& check = m_check.value();
    QString html = check ? "" : qt(asMarkup(m_failure));
    for (size_t i = 0; check && i < check->goals.size(); ++i) html += goalHtml(check->goals[i], Theme(palette()));
    m_goals->setText(html);
    m_goals->setToolTip(check ? Qt::convertFromPlainText(qt(check->text()), Qt::WhiteSpaceNormal) : "");
    const bool isMet = check && check->isMet();
    say(isMet ? tr("Done.") : "", isMet);
}

void ExerciseBox::say(const QString& text, bool isRight) {
    m_verdict->setText(text);
    m_verdict->setHidden(text.isEmpty());
    const bool becomesRight = !std::exchange(m_isRight, isRight) && isRight;
    update();
    if (!becomesRight) return;
    m_help->hide();
    emit solved();
}

void ExerciseBox::paintEvent(QPaintEvent*) {
    const Theme theme(palette());
    QPainter painter(this);
    paintRounded(painter, rect(), Theme::mix(theme.card, m_isRight ? theme.added : theme.selection, 0.11),
                 Qt::transparent, 8);
}

} // namespace dg
