#include "views/look/style.h"

#include "views/look/symbols.h"
#include "views/look/theme.h"

#include <QApplication>
#include <QPainter>
#include <QProxyStyle>
#include <QStyleOption>
#include <QWidget>

namespace dg {
namespace {

constexpr const char* kPrimary = "primary";
constexpr double kLeastPoints = 9.75;

bool isPrimary(const QStyleOption& option, const QWidget* widget) {
    return widget && widget->property(kPrimary).toBool() && option.state.testFlag(QStyle::State_Enabled);
}

void paintButton(QPainter& painter, const QStyleOption& option, const QWidget* widget) {
    const Theme theme(QApplication::palette());
    const bool isDown = option.state.testAnyFlags(QStyle::State_Sunken | QStyle::State_On);
    const double shade =
        isDown ? 0.12 : (option.state.testFlags(QStyle::State_MouseOver | QStyle::State_Enabled) ? 0.06 : 0);
    const bool isFilled = isPrimary(option, widget);
    const QColor fill = Theme::mix(isFilled ? theme.selection : theme.card, theme.text, shade);
    QColor edge = isFilled || option.state.testFlag(QStyle::State_AutoRaise) ? fill : theme.outline;
    if (option.state.testFlags(QStyle::State_HasFocus | QStyle::State_KeyboardFocusChange)) edge = theme.selection;
    paintRounded(painter, option.rect, fill, edge);
}

void paintCheckBox(QPainter& painter, const QStyleOption& option) {
    const Theme theme(QApplication::palette());
    const bool isOn = option.state.testFlag(QStyle::State_On), isEnabled = option.state.testFlag(QStyle::State_Enabled);
    const QColor accent = isEnabled ? theme.selection : theme.outline;
    paintRounded(painter, option.rect, isOn ? accent : theme.card, isOn || !isEnabled ? accent : theme.wire, 3);
    if (isOn) paintSymbol(painter, "yes", option.rect, theme.card);
}

class FlatStyle : public QProxyStyle {
public:
    FlatStyle() : QProxyStyle("Fusion") {}

    void drawPrimitive(PrimitiveElement element, const QStyleOption* option, QPainter* painter,
                       const QWidget* widget) const override {
        const Theme theme(QApplication::palette());
        switch (element) {
        case PE_PanelButtonCommand:
        case PE_PanelButtonTool: return paintButton(*painter, *option, widget);
        case PE_IndicatorCheckBox:
        case PE_IndicatorItemViewItemCheck: return paintCheckBox(*painter, *option);
        case PE_FrameLineEdit:
            return paintRounded(*painter, option->rect, Qt::transparent,
                                option->state.testFlag(State_HasFocus) ? theme.selection : theme.outline);
        case PE_FrameTabBarBase:
        case PE_FrameTabWidget:
        case PE_PanelScrollAreaCorner:
        case PE_FrameStatusBarItem:
        case PE_IndicatorDockWidgetResizeHandle: return;
        default: QProxyStyle::drawPrimitive(element, option, painter, widget);
        }
    }

    void drawControl(ControlElement element, const QStyleOption* option, QPainter* painter,
                     const QWidget* widget) const override {
        const Theme theme(QApplication::palette());
        const QRect& rect = option->rect;
        switch (element) {
        case CE_TabBarTabShape:
            if (option->state.testFlag(State_Selected))
                painter->fillRect(rect.x() + 8, rect.bottom() - 2, rect.width() - 16, 2, theme.selection);
            return;
        case CE_TabBarTabLabel:
            return drawLabel<QStyleOptionTab>(
                element, *option, *painter, widget,
                option->state.testAnyFlags(State_Selected | State_MouseOver) ? theme.text : theme.faintText);
        case CE_PushButtonLabel:
            if (!isPrimary(*option, widget)) break;
            return drawLabel<QStyleOptionButton>(element, *option, *painter, widget, theme.card);
        case CE_ToolButtonLabel:
            if (!isPrimary(*option, widget)) break;
            return drawLabel<QStyleOptionToolButton>(element, *option, *painter, widget, theme.card);
        case CE_HeaderLabel: return drawLabel<QStyleOptionHeader>(element, *option, *painter, widget, theme.faintText);
        case CE_HeaderSection:
        case CE_HeaderEmptyArea:
            painter->fillRect(rect, theme.card);
            return painter->fillRect(rect.x(), rect.bottom(), rect.width(), 1, theme.outline);
        case CE_ToolBar:
        case CE_MenuBarEmptyArea: return painter->fillRect(rect, theme.card);
        case CE_MenuBarItem:
            QProxyStyle::drawControl(element, option, painter, widget);
            return painter->fillRect(rect.x(), rect.bottom() - 1, rect.width(), 2, theme.card);
        case CE_Splitter:
            return painter->fillRect(rect.width() < rect.height() ? QRect(rect.center().x(), rect.y(), 1, rect.height())
                                                                  : QRect(rect.x(), rect.center().y(), rect.width(), 1),
                                     theme.outline);
        default: break;
        }
        QProxyStyle::drawControl(element, option, painter, widget);
    }

    void drawComplexControl(ComplexControl control, const QStyleOptionComplex* option, QPainter* painter,
                            const QWidget* widget) const override {
        const Theme theme(QApplication::palette());
        if (control == CC_ComboBox) {
            QStyleOption closed = *option;
            closed.state.setFlag(State_On, false);
            paintButton(*painter, closed, widget);
            return paintSymbol(*painter, "down",
                               QRect(option->rect.right() - 21, option->rect.center().y() - 7, 16, 16),
                               theme.faintText);
        }
        if (control != CC_ScrollBar) return QProxyStyle::drawComplexControl(control, option, painter, widget);
        painter->fillRect(option->rect, option->palette.base());
        const auto* bar = qstyleoption_cast<const QStyleOptionSlider*>(option);
        const QColor colour = option->state.testFlag(State_MouseOver) ? theme.wire : theme.wash(theme.text, 0.25);
        if (bar && bar->maximum > bar->minimum)
            paintRounded(*painter, subControlRect(control, option, SC_ScrollBarSlider, widget).adjusted(3, 3, -3, -3),
                         colour, colour, 2.5);
    }

    int pixelMetric(PixelMetric metric, const QStyleOption* option, const QWidget* widget) const override {
        switch (metric) {
        case PM_ScrollBarExtent: return 12;
        case PM_DockWidgetSeparatorExtent: return 8;
        case PM_TabBarTabHSpace: return 16;
        case PM_TabBarTabShiftVertical: return 0;
        case PM_ToolBarItemSpacing: return 6;
        default: return QProxyStyle::pixelMetric(metric, option, widget);
        }
    }

    QSize sizeFromContents(ContentsType type, const QStyleOption* option, const QSize& contents,
                           const QWidget* widget) const override {
        const QSize size = QProxyStyle::sizeFromContents(type, option, contents, widget);
        const QSize least(0, option ? option->fontMetrics.height() + 12 : 0);
        if (type == CT_ToolButton && !option->state.testFlag(State_AutoRaise))
            return (size + QSize(10, 0)).expandedTo(least);
        if (type == CT_PushButton || type == CT_ComboBox) return (size + QSize(10, 0)).expandedTo(least);
        return type == CT_LineEdit || type == CT_TabBarTab ? size.expandedTo(least) : size;
    }

    int styleHint(StyleHint hint, const QStyleOption* option, const QWidget* widget,
                  QStyleHintReturn* returned) const override {
        if (hint == SH_UnderlineShortcut)
            return QApplication::keyboardModifiers().testFlag(Qt::AltModifier) || QApplication::activePopupWidget() ? 1
                                                                                                                    : 0;
        return hint == SH_EtchDisabledText ? 0 : QProxyStyle::styleHint(hint, option, widget, returned);
    }

private:
    template <class Option>
    void drawLabel(ControlElement element, const QStyleOption& option, QPainter& painter, const QWidget* widget,
                   const QColor& colour) const {
        Option recoloured = *qstyleoption_cast<const Option*>(&option);
        for (const auto role : {QPalette::WindowText, QPalette::ButtonText}) recoloured.palette.setColor(role, colour);
        QProxyStyle::drawControl(element, &recoloured, &painter, widget);
    }
};

QPalette paletteFor(bool dark) {
    const QColor card(dark ? 0x21252f : 0xffffff), text(dark ? 0xe6e9ef : 0x1b2232);
    QPalette palette(card, card);
    palette.setColor(QPalette::Base, card);
    for (const auto role : {QPalette::Text, QPalette::WindowText, QPalette::ButtonText, QPalette::HighlightedText,
                            QPalette::ToolTipText}) {
        palette.setColor(role, text);
        palette.setColor(QPalette::Disabled, role, Theme::mix(card, text, 0.35));
    }
    const Theme theme(palette);
    palette.setColor(QPalette::AlternateBase, theme.gutter);
    palette.setColor(QPalette::Highlight, Theme::mix(card, theme.selection, dark ? 0.35 : 0.2));
    palette.setColor(QPalette::Link, theme.selection);
    palette.setColor(QPalette::PlaceholderText, theme.faintText);
    palette.setColor(QPalette::ToolTipBase, card);
    return palette;
}

} // namespace

void useAppearance(Appearance appearance) {
    static const bool isSystemDark = [] {
        const bool dark = Theme(QApplication::palette()).dark;
        QApplication::setStyle(new FlatStyle);
        QFont font = QApplication::font();
        font.setFamilies({"Inter", font.family()});
        font.setPointSizeF(std::max(font.pointSizeF(), kLeastPoints));
        QApplication::setFont(font);
        return dark;
    }();
    QApplication::setPalette(
        paletteFor(appearance == Appearance::System ? isSystemDark : appearance == Appearance::Dark));
}

void paintRounded(QPainter& painter, const QRectF& rect, const QColor& fill, const QColor& edge, double radius) {
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(edge);
    painter.setBrush(fill);
    painter.drawRoundedRect(rect.adjusted(0.5, 0.5, -0.5, -0.5), radius, radius);
    painter.restore();
}

void setPrimary(QWidget& button, bool isPrimary) {
    button.setProperty(kPrimary, isPrimary);
    button.setFont(weighted(button.font(), QFont::Medium));
    button.update();
}

QFont weighted(QFont font, QFont::Weight weight, double scale) {
    font.setWeight(weight);
    font.setPointSizeF(font.pointSizeF() * scale);
    return font;
}

} // namespace dg
