#pragma once

#include "engine/diagram/diagram.h"
#include "engine/diagram/layout/layout.h"

#include <QFont>
#include <QRectF>

// A diagram, measured and laid out for painting.
namespace dg {

class Session;

/// Fonts and sizes that measuring and painting must agree on, in scene units.
struct SceneStyle {
    explicit SceneStyle(const QFont& base);

    static constexpr double kInset = 9, kTile = 28, kTitleHeight = 19, kLineHeight = 16, kMargin = 4.5,
                            kPillHeight = 24;
    /// Where a box's text starts, and the room at its right for a figure.
    static constexpr double kTextLeft = 2 * kInset + kTile + 2, kFigureWidth = 92;
    static constexpr double kRowHeight = kTitleHeight + kLineHeight + 2 * kMargin + layout::kRowGap;
    QFont title, small, smallBold;
    /// For a narrow canvas: boxes have no figures, and their texts may be shortened.
    bool isCompact = false;
};

/// Under its title.
QString secondLineOf(const Diagram::Box& box);

inline QRectF toQt(const layout::Rect& rect) { return {rect.x, rect.y, rect.width, rect.height}; }

/// A diagram with its geometry, indexed by height so that only what is visible is touched.
class Scene {
public:
    Scene(DiagramPtr diagram, const SceneStyle& style, const Session& session, const Job& job);

    struct Label {
        int arrow;
        /// Where its wire leaves the box.
        QPointF anchor;
        bool onLeft;
    };
    struct Visible {
        std::vector<int> boxes, frames, arrows, labels;
    };

    const Diagram& diagram() const { return *m_diagram; }
    const layout::Placement& placement() const { return m_placement; }
    const std::vector<Label>& labels() const { return m_labels; }
    QRectF boxRect(int box) const { return toQt(m_placement.boxes[box]); }
    QRectF bounds() const { return toQt(m_placement.bounds); }

    /// At least all that touches the area, each once and in order.
    Visible within(const QRectF& area) const;
    /// -1 if there is none.
    int boxAt(QPointF point) const;
    /// The innermost frame.
    int frameAt(QPointF point) const;
    QRectF frameRect(int frame) const { return toQt(m_placement.frames[frame]); }

private:
    void placeLabels();
    void index(std::vector<int> Visible::* list, int item, double top, double bottom);

    DiagramPtr m_diagram;
    layout::Placement m_placement;
    std::vector<Label> m_labels;
    std::vector<Visible> m_bands;
};
using ScenePtr = std::shared_ptr<const Scene>;

} // namespace dg
