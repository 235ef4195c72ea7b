#pragma once

#include "views/canvas/scene_painter.h"
#include "views/document/document.h"

#include <QAbstractScrollArea>
#include <QVariantAnimation>

// Draws the document's diagram, and keeps the place that the user is looking at when that changes.
namespace dg {

class Canvas : public QAbstractScrollArea {
    Q_OBJECT
public:
    /// Only the main one decides how far a model is folded.
    enum class Role { Main, Beside, StepBefore, StepAfter };
    explicit Canvas(Document& document, Role role = Role::Beside);

    /// Null until the first layout is done.
    const ScenePtr& scene() const { return m_scene; }
    bool isLayingOut() const { return m_layoutJob.isRunning(); }
    bool isGliding() const { return m_gliding.state() == QAbstractAnimation::Running; }
    /// In the viewport's coordinates.
    QRectF boxOnScreen(int box) const { return transform().mapRect(m_scene->boxRect(box)); }

    QRectF frameOnScreen(int frame) const { return transform().mapRect(m_scene->frameRect(frame)); }
    std::vector<int> boxesInView() const;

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
    void setGlides(bool glides) { m_glides = glides; }
    /// Brings the box that holds a node into view, and rings it.
    void lookAt(const NodeKey& key);
    /// Ends a look: by going back to where it began, or by staying.
    void endLook(bool goesBack);
    /// Shows the same ops at the same place and size as the other does.
    void alignWith(const Canvas& other);
    /// The whole graph, as large as an image allows.
    QImage picture() const;

signals:
    void drawn();
    void moved();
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
    void glideFrom(const Scene& before, QPointF shift);
    void refreshFigures();
    void refreshHighlights();
    void revealSelection();
    void selectBox(int box);
    /// These are boxes of the whole diagram.
    void selectNextOf(const std::vector<int>& boxes, int direction);
    /// The frame whose title is at this point, if it can be folded. Else -1.
    int foldableAt(QPointF point) const;
    QString toolTipAt(QPointF point) const;
    void moveSelection(int key);
    void toggleClusterAt(int box, int frame);

    QTransform transform() const;
    QPointF toScene(QPointF point) const { return transform().inverted().map(point); }
    QRectF visibleArea() const { return transform().inverted().mapRect(QRectF(viewport()->rect())); }
    void zoomAround(QPointF point, double factor);
    void setCentre(QPointF centre);

    Document& m_document;
    Role m_role;
    SceneStyle m_style;
    ScenePtr m_scene;
    Highlights m_highlights;
    QString m_search;
    std::set<OriginId> m_marked;
    std::optional<Diagram::Direction> m_tracing;
    std::vector<int> m_matches;
    std::optional<QPointF> m_beforeLook;
    /// What was last folded or unfolded, whose top holds still.
    std::string m_toggled;
    QVariantAnimation m_gliding;
    bool m_glides = false, m_clickedFold = false;
    QPointF m_centre, m_lastMouse;
    double m_zoom = 1;
    /// The selection changed while a scene was being laid out.
    bool m_revealsWhenDrawn = false;
    /// Until the user moves, each new scene opens at its input.
    bool m_atStart = true, m_dragging = false, m_settingScrollBars = false;
    LatestJob m_layoutJob;
};

} // namespace dg
