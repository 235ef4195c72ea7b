#pragma once

#include "views/document/document.h"

#include <QWidget>

// Each layer's signal-to-noise ratio along the model. A click selects the layer.
namespace dg {

class ErrorPlot : public QWidget {
    Q_OBJECT
public:
    explicit ErrorPlot(Document& document);

    double xOf(size_t layer) const;

protected:
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;

private:
    QRectF area() const;
    const LayerAccuracy* layerAt(double x) const;

    Document& m_document;
};

} // namespace dg
