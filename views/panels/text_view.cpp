#include "views/panels/text_view.h"

#include "engine/ir/text_form.h"
#include "views/canvas/theme.h"

#include <QFontDatabase>
#include <QRegularExpression>

namespace dg {

TextView::TextView(Document& document) : m_document(document) {
    setReadOnly(true);
    setAccessibleName(tr("Graph as text"));
    setLineWrapMode(NoWrap);
    setFrameShape(QFrame::NoFrame);
    setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
    connect(&document, &Document::diagramChanged, this, &TextView::refresh);
    connect(&document, &Document::selectionChanged, this, &TextView::markSelection);
}

void TextView::showEvent(QShowEvent*) { refresh(); }

void TextView::refresh() {
    if (!isVisible() || !m_document.diagram() || m_shown == m_document.diagram()->step->state.graph) return;
    m_shown = m_document.diagram()->step->state.graph;
    m_printing.restart(
        tr("Printing"),
        [graph = m_shown](const Job&) { return attempt([&] { return qt(toText(*graph, TextStyle::Brief)); }); },
        [this](const Result<QString>& text) {
            setPlainText(text ? *text : qt(text.error().what()));
            markSelection();
        });
}

void TextView::markSelection() {
    const Node* node = m_document.selectedNode();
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
