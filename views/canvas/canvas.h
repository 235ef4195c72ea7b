#pragma once

#include "views/canvas/minimap.h"
#include "views/document/document.h"

#include <QAbstractScrollArea>

// Draws the document's diagram, and keeps the place that the user is looking at when that changes.
namespace dg {

class Canvas : public QAbstractScrollArea {
    Q_OBJECT
public:
    explicit Canvas(Document& document);

    /// Null until the first layout is done.
    const ScenePtr& scene() const { return m_scene; }
    bool isLayingOut() const { return m_layoutJob.isRunning(); }
    /// In the viewport's coordinates.
    QRectF boxOnScreen(int box) const { return transform().mapRect(m_scene->boxRect(box)); }

    double zoom() const { return m_zoom; }
    void zoomBy(double factor);
    void fitAll();
    void setColouring(Colouring colouring);
    void setSearch(const QString& text);
    /// Selects the next match; or the one before, for a negative direction.
    void showMatch(int direction);
    void showChange(int direction);
    /// Fades all but what feeds the selection, or what it feeds. Asked again, it ends that.
    void trace(Diagram::Direction direction);
    /// Marks these ops as search results are.
    void setMarked(std::set<OriginId> origins);
    void setMinimapShown(bool shown);
    /// The whole graph, as large as an image allows.
    QImage picture() const;

signals:
    void drawn();
    void matchesChanged(int count);

protected:
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    bool viewportEvent(QEvent* event) override;
    void scrollContentsBy(int dx, int dy) override;

private:
    void layOut();
    void setScene(ScenePtr scene);
    std::optional<QPointF> shiftToKeepPlace(const Scene& next) const;
    void refreshHighlights();
    void revealSelection();
    void selectBox(int box);
    void selectNextOf(const std::vector<int>& boxes, int direction);
    void moveSelection(int key);
    void toggleClusterAt(int box, int frame);

    QTransform transform() const;
    QPointF toScene(QPointF point) const { return transform().inverted().map(point); }
    QRectF visibleArea() const { return transform().inverted().mapRect(QRectF(viewport()->rect())); }
    void zoomAround(QPointF point, double factor);
    void setCentre(QPointF centre);

    Document& m_document;

    SceneStyle m_style;
    ScenePtr m_scene;
    Highlights m_highlights;
    QString m_search;
    std::set<OriginId> m_marked;
    std::optional<Diagram::Direction> m_tracing;
    Minimap* m_minimap;
    QPointF m_centre, m_lastMouse;
    double m_zoom = 1;
    /// The selection changed while a scene was being laid out.
    bool m_revealsWhenDrawn = false;
    /// Until the user moves, each new scene opens at its input.
    bool m_atStart = true, m_dragging = false, m_settingScrollBars = false;
    LatestJob m_layoutJob;
};

} // namespace dg
