#include "views/panels/lesson_panel.h"

#include "views/look/theme.h"
#include "views/panels/labels.h"

#include <QPushButton>
#include <QTextBlock>
#include <QTextBrowser>
#include <QVBoxLayout>

namespace dg {
namespace {

/// A quote is what the reader is asked to try, so it stands out.
void tintQuotes(QTextDocument& text, const QColor& tint) {
    for (QTextBlock block = text.begin(); block.isValid(); block = block.next()) {
        QTextBlockFormat format = block.blockFormat();
        if (!format.hasProperty(QTextFormat::BlockQuoteLevel)) continue;
        format.setLeftMargin(0);
        format.setRightMargin(0);
        format.setBackground(tint);
        QTextCursor(block).setBlockFormat(format);
    }
}

} // namespace

LessonPanel::LessonPanel(Document& document)
    : m_document(document), m_title(helpLabel({})), m_place(helpLabel({})), m_text(new QTextBrowser),
      m_back(new QPushButton(tr("Back"))), m_next(new QPushButton) {
    m_text->setObjectName("lessonText");
    m_text->setAccessibleName(tr("Lesson"));
    m_text->setFrameShape(QFrame::NoFrame);
    m_text->setOpenLinks(false);
    m_place->setObjectName("lessonPlace");
    m_place->setIndent(4);
    m_title->setIndent(4);
    m_back->setObjectName("lessonBack");
    m_back->setShortcut(tr("Alt+Left"));
    m_next->setObjectName("lessonNext");
    auto *top = new QHBoxLayout, *bottom = new QHBoxLayout;
    top->addWidget(m_title, 1);
    bottom->addWidget(m_place, 1);
    bottom->addWidget(m_back);
    bottom->addWidget(m_next);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(6, 4, 6, 6);
    layout->setSpacing(2);
    layout->addLayout(top);
    layout->addWidget(m_text, 1);
    layout->addLayout(bottom);

    connect(&document, &Document::closed, this, &LessonPanel::end);
    connect(m_back, &QPushButton::clicked, this, [this] { showPage(m_pageIndex - 1); });
    connect(m_next, &QPushButton::clicked, this,
            [this] { m_pageIndex + 1 < std::ssize(m_lesson.pages) ? showPage(m_pageIndex + 1) : end(); });
    connect(&document, &Document::modelChanged, this, [this] {
        if (m_waits == Waits::Model && m_document.model()->path == page().project.model) m_waits = Waits::Compilation;
        else end();
    });
    connect(&document, &Document::compilationChanged, this, &LessonPanel::showStepOfPage);
    connect(&document.browser(), &StepBrowser::diagramChanged, this, &LessonPanel::selectNodesOfPage);
}

void LessonPanel::start(Lesson lesson) {
    m_lesson = std::move(lesson);
    m_title->setText(tr("Lesson: %1").arg(qt(m_lesson.title)));
    emit activeChanged(m_isActive = true);
    showPage(0);
}

void LessonPanel::end() {
    m_waits = Waits::Nothing;
    emit activeChanged(m_isActive = false);
}

void LessonPanel::showPage(int index) {
    m_pageIndex = index;
    const auto count = static_cast<int>(m_lesson.pages.size());
    m_text->document()->setMarkdown(qt("### " + page().title + "\n" + page().markdown),
                                    {QTextDocument::MarkdownDialectGitHub, QTextDocument::MarkdownNoHTML});
    const Theme theme(palette());
    tintQuotes(*m_text->document(), theme.wash(theme.selection, 0.14));
    m_text->moveCursor(QTextCursor::Start);
    m_place->setText(tr("%1 of %2").arg(index + 1).arg(count));
    m_back->setEnabled(index > 0);
    m_next->setText(index + 1 < count ? tr("Next") : tr("Finish"));
    m_next->setShortcut(tr("Alt+Right"));

    const auto& [model, recipe] = page().project;
    if (!m_document.model() || m_document.model()->path != model) {
        m_waits = Waits::Model;
        return m_document.open(model, recipe);
    }
    m_waits = Waits::Compilation;
    m_document.setRecipe(recipe, {});
    // A page's recipe is not the reader's work, so there is nothing to undo or to save.
    m_document.undoStack().clear();
    showStepOfPage();
}

void LessonPanel::showStepOfPage() {
    const CompilationPtr& compilation = m_document.compilation();
    if (m_waits != Waits::Compilation || !compilation || compilation->recipe != page().project.recipe) return;
    m_waits = Waits::Diagram;
    if (compilation->step(page().step)) m_document.browser().showStep(page().step);
    else
        m_document.announce(Message::Kind::Warning,
                            tr("The lesson names a step %1, which this target lacks.").arg(qt(page().step)));
    m_document.browser().setFolding({.expandAll = page().opensClusters, .unfoldsAll = true});
    if (page().simulates) m_document.runs().simulate({});
}

void LessonPanel::selectNodesOfPage() {
    if (m_waits != Waits::Diagram) return;
    m_waits = Waits::Nothing;
    const Graph& graph = *m_document.browser().diagram()->graph;
    NodeKeys keys;
    for (const std::string& name : page().selection)
        if (!keys.emplace_back(NodeKey::named(name, graph)).in(graph))
            m_document.announce(Message::Kind::Warning,
                                tr("The lesson names a node %1, which this step lacks.").arg(qt(name)));
    m_document.browser().selectAll({});
    m_document.browser().selectAll(keys);
}

} // namespace dg
