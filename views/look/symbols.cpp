#include "views/look/symbols.h"

#include "views/look/resources.h"

#include <QApplication>
#include <QIconEngine>
#include <QPainter>
#include <QPalette>
#include <QPixmapCache>
#include <QSvgRenderer>

namespace dg {
namespace {

QPixmap pixmapOf(const QString& name, int side, const QColor& colour) {
    static auto* const symbols = new QSvgRenderer(resource("icons/symbols.svg"));
    const QString key = QString("%1 %2 %3").arg(name).arg(side).arg(colour.rgba());
    QPixmap pixmap(side, side);
    if (QPixmapCache::find(key, &pixmap)) return pixmap;
    pixmap.fill(Qt::transparent);
    {
        QPainter painter(&pixmap);
        symbols->render(&painter, name, pixmap.rect());
        painter.setCompositionMode(QPainter::CompositionMode_SourceIn);
        painter.fillRect(pixmap.rect(), colour);
    }
    QPixmapCache::insert(key, pixmap);
    return pixmap;
}

class SymbolEngine : public QIconEngine {
public:
    explicit SymbolEngine(QString name) : m_name(std::move(name)) {}

    QIconEngine* clone() const override { return new SymbolEngine(m_name); }
    QPixmap pixmap(const QSize& size, QIcon::Mode mode, QIcon::State) override {
        return pixmapOf(m_name, std::min(size.width(), size.height()), colourFor(mode));
    }
    void paint(QPainter* painter, const QRect& rect, QIcon::Mode mode, QIcon::State) override {
        paintSymbol(*painter, m_name, rect, colourFor(mode));
    }

private:
    static QColor colourFor(QIcon::Mode mode) {
        return QApplication::palette().color(mode == QIcon::Disabled ? QPalette::Disabled : QPalette::Active,
                                             QPalette::Text);
    }

    QString m_name;
};

} // namespace

void paintSymbol(QPainter& painter, const QString& name, const QRectF& rect, const QColor& colour) {
    const int side = std::max(qRound(rect.width() * painter.deviceTransform().m11()), 1);
    const QPixmap pixmap = pixmapOf(name, side, colour);
    painter.drawPixmap(rect, pixmap, pixmap.rect());
}

QIcon symbolIcon(const QString& name) { return QIcon(new SymbolEngine(name)); }

} // namespace dg
