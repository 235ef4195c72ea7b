#pragma once

#include <QAction>
#include <QPaintEngine>
#include <QPainter>
#include <QPushButton>

// Finds the texts of a window that cannot be read, from what it paints.
namespace dg::test {

class TextRecorder : public QPaintDevice {
public:
    /// A line for each text that is shortened, cut off at a side, or under 9 points.
    static QStringList faultsIn(QWidget& window) {
        TextRecorder recorder(window);
        for (const QAction* action : window.findChildren<QAction*>())
            recorder.m_engine.whole << action->text().remove('&');
        for (const auto* button : window.findChildren<QAbstractButton*>())
            recorder.m_engine.whole << button->text().remove('&');
        window.render(&recorder);
        if (recorder.m_engine.count < 20) recorder.m_engine.faults << "hardly any text was painted";
        return recorder.m_engine.faults;
    }

    QPaintEngine* paintEngine() const override { return &m_engine; }

private:
    struct Engine : QPaintEngine {
        Engine() : QPaintEngine(AllFeatures) {}

        bool begin(QPaintDevice*) override { return true; }
        bool end() override { return true; }
        Type type() const override { return User; }
        void updateState(const QPaintEngineState&) override {}
        void drawPixmap(const QRectF&, const QPixmap&, const QRectF&) override {}
        void drawPath(const QPainterPath&) override {}
        void drawPolygon(const QPointF*, int, PolygonDrawMode) override {}

        void drawTextItem(const QPointF& start, const QTextItem& item) override {
            constexpr double kNinePoints = 12;
            const QString text = item.text().trimmed();
            const QTransform toWindow = painter()->deviceTransform();
            const QRectF place =
                toWindow.mapRect(QRectF(start.x(), start.y() - item.ascent(), item.width(), item.ascent()));
            QRectF room = systemClip().boundingRect();
            if (painter()->hasClipping()) room &= toWindow.mapRect(painter()->clipBoundingRect());
            if (text.isEmpty() || place.center().y() < room.top() || place.center().y() > room.bottom()) return;
            ++count;
            if (text.endsWith(u'…') && !whole.contains(text)) faults << "shortened: " + text;
            if (place.left() < room.left() - 1 || place.right() > room.right() + 5) faults << "cut off: " + text;
            if (QFontInfo(item.font()).pixelSize() * toWindow.m22() < kNinePoints) faults << "small: " + text;
        }

        QStringList whole, faults;
        int count = 0;
    };

    explicit TextRecorder(const QWidget& window) : m_window(window) {}

    int metric(PaintDeviceMetric which) const override {
        switch (which) {
        case PdmWidth: return m_window.width();
        case PdmHeight: return m_window.height();
        case PdmDevicePixelRatio: return 1;
        case PdmDevicePixelRatioScaled: return static_cast<int>(devicePixelRatioFScale());
        case PdmDepth: return 32;
        default: return m_window.logicalDpiX();
        }
    }

    const QWidget& m_window;
    mutable Engine m_engine;
};

} // namespace dg::test
