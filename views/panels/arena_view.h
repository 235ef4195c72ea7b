#pragma once

#include "views/document/document.h"

#include <QWidget>

// Each tensor of the arena as a rectangle: its steps across, and its addresses upwards. A click selects its node.
namespace dg {

class ArenaView : public QWidget {
    Q_OBJECT
public:
    explicit ArenaView(Document& document);

    QRectF rectOf(const MemoryBlock& block) const;

protected:
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;

private:
    QRectF area() const;
    double yOf(int64_t bytes) const;
    const MemoryBlock* blockAt(QPointF point) const;

    Document& m_document;
};

} // namespace dg
