#pragma once

#include <QFont>

class QWidget;

// The program's own flat style, its font, and its light and dark palettes.
namespace dg {

enum class Appearance { System, Light, Dark };

/// For the whole application.
void useAppearance(Appearance appearance);
/// Fills a button with the accent colour.
void setPrimary(QWidget& button, bool isPrimary = true);
QFont weighted(QFont font, QFont::Weight weight, double scale = 1);

} // namespace dg
