#include "views/panels/manual_view.h"

#include "views/look/resources.h"
#include "views/look/symbols.h"
#include "views/look/theme.h"

#include <QPushButton>
#include <QTextBlock>
#include <QTextBrowser>
#include <QTextTable>
#include <QVBoxLayout>

namespace dg {

namespace {

QUrl addressOf(const QString& page) { return QUrl::fromLocalFile(manualPage("README.md")).resolved(QUrl(page)); }

} // namespace

ManualView::ManualView(const QString& page, QWidget* window) : QWidget(window, Qt::Window), m_text(new QTextBrowser) {
    setAttribute(Qt::WA_DeleteOnClose);
    setWindowTitle(tr("Delegraph's manual"));
    m_text->setAccessibleName(windowTitle());
    m_text->setFrameShape(QFrame::NoFrame);
    m_text->setOpenExternalLinks(true);
    auto *back = new QPushButton(symbolIcon("left"), tr("Back")), *contents = new QPushButton(tr("Contents"));
    back->setEnabled(false);
    auto* buttons = new QHBoxLayout;
    buttons->addWidget(back);
    buttons->addWidget(contents);
    buttons->addStretch();
    auto* layout = new QVBoxLayout(this);
    layout->addLayout(buttons);
    layout->addWidget(m_text);
    resize(900, 680);

    connect(back, &QPushButton::clicked, m_text, &QTextBrowser::backward);
    connect(m_text, &QTextBrowser::backwardAvailable, back, &QWidget::setEnabled);
    connect(contents, &QPushButton::clicked, this, [this] { m_text->setSource(addressOf("docs/README.md")); });
    connect(m_text, &QTextBrowser::sourceChanged, this, &ManualView::setOut);
    m_text->setSource(addressOf(page));
}

/// Qt gives Markdown no spacing, no size to pictures and no anchors at headings.
void ManualView::setOut() {
    QTextDocument& text = *m_text->document();
    for (QTextFrame* frame : text.rootFrame()->childFrames())
        if (auto* table = qobject_cast<QTextTable*>(frame)) {
            QTextTableFormat format = table->format();
            format.setCellPadding(5);
            format.setBorderCollapse(true);
            format.setBorderBrush(Theme(palette()).outline);
            table->setFormat(format);
        }
    for (QTextBlock block = text.begin(); block.isValid(); block = block.next()) {
        QTextCursor cursor(block);
        cursor.movePosition(QTextCursor::NextCharacter, QTextCursor::KeepAnchor);
        if (QTextImageFormat picture = cursor.charFormat().toImageFormat(); picture.isValid()) {
            picture.setWidth(800);
            cursor.setCharFormat(picture);
        }
        if (block.blockFormat().headingLevel() == 0) continue;
        QTextBlockFormat spaced;
        spaced.setTopMargin(16);
        spaced.setBottomMargin(6);
        cursor.mergeBlockFormat(spaced);
        QTextCharFormat anchor;
        anchor.setAnchor(true);
        anchor.setAnchorNames({block.text().toLower().remove(QRegularExpression("[^\\w -]")).replace(' ', '-')});
        cursor.mergeCharFormat(anchor);
    }
    m_text->scrollToAnchor(m_text->source().fragment());
}

} // namespace dg
