#pragma once

#include "views/document/document.h"

#include <QWidget>

// The worst output's signal-to-noise ratio from call to call, for a model with state.
namespace dg {

class DriftPlot : public QWidget {
    Q_OBJECT
public:
    explicit DriftPlot(Document& document);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    Document& m_document;
};

} // namespace dg
