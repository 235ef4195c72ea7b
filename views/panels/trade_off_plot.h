#pragma once

#include "views/document/document.h"

#include <QWidget>

// The recipes that a search has tried: accuracy against time, with the goals.
namespace dg {

struct Theme;

class TradeOffPlot : public QWidget {
    Q_OBJECT
public:
    explicit TradeOffPlot(Document& document);

    QPointF positionOf(const TuningPoint& point) const;
    /// The one under the mouse or the keys; else the one that is applied; else the best.
    size_t currentIndex() const;

signals:
    void currentChanged();

protected:
    void paintEvent(QPaintEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void leaveEvent(QEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    void followTuning();
    void point(std::optional<size_t> index);
    QRectF area() const;
    double xOf(double time) const;
    double yOf(double sqnrDb) const;
    std::optional<size_t> indexAt(const QPointF& position) const;
    void paintAxes(QPainter& painter, const Theme& theme) const;
    void paintGoals(QPainter& painter, const Theme& theme) const;
    void paintPoints(QPainter& painter, const Theme& theme) const;
    void paintLabels(QPainter& painter, const Theme& theme) const;
    void paintLegend(QPainter& painter, const Theme& theme) const;

    Document& m_document;
    std::shared_ptr<const Tuning> m_tuning;
    /// Of the logarithm of the time, and of the decibels.
    Range m_times = {}, m_decibels = {};
    std::optional<size_t> m_pointed;
};

} // namespace dg
