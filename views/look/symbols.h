#pragma once

#include <QIcon>

// The drawings in icons/symbols.svg, in any colour.
namespace dg {

void paintSymbol(QPainter& painter, const QString& name, const QRectF& rect, const QColor& colour);
/// In the colour of text, whichever the palette is.
QIcon symbolIcon(const QString& name);

} // namespace dg
