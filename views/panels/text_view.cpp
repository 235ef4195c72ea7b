#include "views/panels/text_view.h"

#include "views/look/theme.h"

#include <QFontDatabase>
#include <QRegularExpression>

namespace dg {

TextView::TextView(Document& document) : m_document(document) {
    setReadOnly(true);
    setAccessibleName(tr("Graph as text"));
    setLineWrapMode(NoWrap);
    setFrameShape(QFrame::NoFrame);
    setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
    connect(&document.browser(), &StepBrowser::diagramChanged, this, &TextView::refresh);
    connect(&document.browser(), &StepBrowser::selectionChanged, this, &TextView::markSelection);
}

void TextView::showEvent(QShowEvent*) { refresh(); }

void TextView::refresh() {
    if (!isVisible() || !m_document.browser().diagram() || m_shown == m_document.browser().diagram()->step->state.graph)
        return;
    m_shown = m_document.browser().diagram()->step->state.graph;
    m_textJob.restart(
        tr("Printing"),
        [session = m_document.session(), graph = m_shown](const Job&) { return qt(session->textOf(*graph)); },
        [this](const Result<QString>& text) {
            setPlainText(text ? *text : qt(text.error().what()));
            markSelection();
        });
}

void TextView::markSelection() {
    const Node* node = m_document.browser().selectedNode();
    QTextCursor line =
        node ? document()->find(QRegularExpression("^ *%" + QRegularExpression::escape(qt(node->name)) + " ="))
             : QTextCursor();
    if (line.isNull()) return setExtraSelections({});
    line.movePosition(QTextCursor::StartOfBlock);
    const Theme theme(palette());
    QTextEdit::ExtraSelection mark{line, {}};
    mark.format.setBackground(theme.wash(theme.selection, 0.18));
    mark.format.setProperty(QTextFormat::FullWidthSelection, true);
    setExtraSelections({mark});
    setTextCursor(line);
}

} // namespace dg
