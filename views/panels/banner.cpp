#include "views/panels/banner.h"

#include "views/canvas/theme.h"

#include <QApplication>
#include <QHBoxLayout>
#include <QLabel>
#include <QToolButton>

namespace dg {

Banner::Banner(Document& document) : m_text(new QLabel) {
    m_text->setObjectName("banner");
    m_text->setTextFormat(Qt::PlainText);
    m_text->setWordWrap(true);
    m_text->setTextInteractionFlags(Qt::TextSelectableByMouse);
    auto* dismiss = new QToolButton;
    dismiss->setText(tr("Close"));
    dismiss->setAutoRaise(true);
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins(12, 6, 6, 6);
    layout->addWidget(m_text, 1);
    layout->addWidget(dismiss);
    setAutoFillBackground(true);
    hide();

    connect(dismiss, &QToolButton::clicked, this, &QWidget::hide);
    connect(&document, &Document::recipeChanged, this, &QWidget::hide);
    connect(&document, &Document::announced, this, &Banner::present);
}

void Banner::present(const Message& message) {
    QPalette colours = QApplication::palette();
    const Theme theme(colours);
    colours.setColor(QPalette::Window,
                     theme.wash(message.kind == Message::Kind::Error ? theme.danger : theme.selection, 0.16));
    setPalette(colours);
    m_text->setText(message.text);
    show();
}

} // namespace dg
