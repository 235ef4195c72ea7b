#include "views/panels/diff_view.h"

#include "views/look/theme.h"

#include <QFontDatabase>
#include <QSyntaxHighlighter>

namespace dg {
namespace {

class SignColours : public QSyntaxHighlighter {
public:
    explicit SignColours(QPlainTextEdit& editor) : QSyntaxHighlighter(editor.document()), m_editor(editor) {}

private:
    void highlightBlock(const QString& line) override {
        const Theme theme(m_editor.palette());
        setFormat(0, static_cast<int>(line.size()), line.startsWith('+') ? theme.added : theme.danger);
    }

    QPlainTextEdit& m_editor;
};

} // namespace

DiffView::DiffView(Document& document) : m_document(document) {
    setObjectName("changes");
    setAccessibleName(tr("What the step changed"));
    setPlaceholderText(tr("This step leaves the graph as it is."));
    setReadOnly(true);
    setLineWrapMode(NoWrap);
    setFrameShape(QFrame::NoFrame);
    setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
    new SignColours(*this);
    connect(&document.browser(), &StepBrowser::diagramChanged, this, &DiffView::refresh);
}

void DiffView::showEvent(QShowEvent*) { refresh(); }

void DiffView::refresh() {
    if (isVisible() && m_document.browser().diagram())
        setPlainText(qt(diffText(m_document.browser().diagram()->changes)));
}

} // namespace dg
