#pragma once

#include <QFont>

class QColor;
class QPainter;
class QRectF;
class QWidget;

// The program's own flat style, its font, and its light and dark palettes.
namespace dg {

enum class Appearance { System, Light, Dark };

/// For the whole application.
void useAppearance(Appearance appearance);
/// Fills a button with the accent colour.
void setPrimary(QWidget& button, bool isPrimary = true);
void paintRounded(QPainter& painter, const QRectF& rect, const QColor& fill, const QColor& edge, double radius = 6);
QFont weighted(QFont font, QFont::Weight weight, double scale = 1);

} // namespace dg
