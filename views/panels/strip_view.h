#pragma once

#include "engine/diagram/strip.h"
#include "views/canvas/canvas.h"

// The strip: the whole model on one line, as an overview, a profile and the canvas's scroll bar.
namespace dg {

class StripBars : public QWidget {
    Q_OBJECT
public:
    StripBars(Document& document, Canvas& canvas);

    const Strip& strip() const { return m_strip; }
    void setMeasure(Measure measure);
    /// Of a bar's left edge.
    double xOf(size_t bar) const;
    /// The bars that the canvas shows: the first, and one past the last.
    std::pair<size_t, size_t> inView() const { return m_inView; }

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void leaveEvent(QEvent* event) override;

private:
    void refresh();
    void findBoxes();
    void followCanvas();
    const Strip::Bar* barAt(double x) const;
    void drawPicture(const Theme& theme);

    Document& m_document;
    Canvas& m_canvas;
    Measure m_measure = Measure::Time;
    Strip m_strip;
    /// For each box of the canvas, the bars that it stands for.
    std::vector<std::pair<size_t, size_t>> m_barsOfBox;
    std::weak_ptr<const Scene> m_scene;
    std::pair<size_t, size_t> m_inView;
    std::optional<size_t> m_selected;
    QPixmap m_picture;
    double m_pressedAt = 0;
};

class StripView : public QWidget {
    Q_OBJECT
public:
    StripView(Document& document, Canvas& canvas);

protected:
    void paintEvent(QPaintEvent* event) override;
};

} // namespace dg
