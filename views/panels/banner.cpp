#include "views/panels/banner.h"

#include "views/look/symbols.h"
#include "views/look/theme.h"

#include <QApplication>
#include <QHBoxLayout>
#include <QLabel>
#include <QToolButton>

namespace dg {

Banner::Banner(Document& document) : m_text(new QLabel), m_pin(new QToolButton) {
    m_text->setObjectName("banner");
    m_text->setTextFormat(Qt::PlainText);
    m_text->setWordWrap(true);
    m_text->setTextInteractionFlags(Qt::TextSelectableByMouse);
    m_pin->setObjectName("pinCulprit");
    m_pin->setText(tr("Pin It to the CPU"));
    auto* dismiss = new QToolButton;
    dismiss->setIcon(symbolIcon("close"));
    dismiss->setAccessibleName(tr("Close the message"));
    dismiss->setAutoRaise(true);
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins(12, 6, 6, 6);
    layout->addWidget(m_text, 1);
    layout->addWidget(m_pin);
    layout->addWidget(dismiss);
    setAutoFillBackground(true);
    hide();

    connect(dismiss, &QToolButton::clicked, this, &QWidget::hide);
    connect(m_pin, &QToolButton::clicked, this, [this, &document] {
        Recipe recipe = document.recipe();
        recipe.cpu.push_back(m_node);
        document.setRecipe(recipe, tr("Pin %1 to the CPU").arg(qt(m_node)));
    });
    connect(&document, &Document::recipeChanged, this, &QWidget::hide);
    connect(&document, &Document::closed, this, &QWidget::hide);
    connect(&document, &Document::announced, this, &Banner::present);
    connect(&document, &Document::compilationChanged, this, [this, &document] {
        if (!document.compilation()) return;
        using enum Warning::Kind;
        for (const Warning& warning : document.compilation()->warnings())
            if (warning.kind == NothingDelegated || warning.kind == Pin || warning.kind == Forced)
                present({Message::Kind::Warning, qt(warning.message)});
    });
}

void Banner::present(const Message& message) {
    QPalette colours = QApplication::palette();
    const Theme theme(colours);
    const QColor byKind[] = {theme.selection, theme.cpu, theme.danger};
    colours.setColor(QPalette::Window, theme.wash(byKind[static_cast<size_t>(message.kind)], 0.16));
    setPalette(colours);
    m_text->setText(message.text);
    m_node = message.node;
    m_pin->setVisible(!m_node.empty());
    show();
}

} // namespace dg
