#include "views/panels/window_picture.h"

#include "engine/kernels/movement.h"
#include "views/look/theme.h"

#include <QKeyEvent>
#include <QPainter>

namespace dg {
namespace {

constexpr double kColumnGap = 14;

QImage planeImage(const Tensor& image, int64_t batch, int64_t channel, const Theme& theme) {
    const Shape& shape = image.shape();
    const int64_t pixels = shape[1] * shape[2];
    const Ints codes = kernels::strided(image, {pixels}, {shape[3]}, batch * pixels * shape[3] + channel).ints();
    const auto [least, most] = std::ranges::minmax(codes);
    QImage plane(static_cast<int>(shape[2]), static_cast<int>(shape[1]), QImage::Format_RGB32);
    for (int i = 0; i < std::ssize(codes); ++i) {
        const double share =
            static_cast<double>(codes[i] - least) / static_cast<double>(std::max<int64_t>(most - least, 1));
        plane.setPixelColor(i % plane.width(), i / plane.width(),
                            Theme::mix(theme.card, theme.text, 0.06 + 0.8 * share));
    }
    return plane;
}

QRectF pixelsFrom(int64_t top, int64_t left, int64_t bottom, int64_t right) {
    return {QPointF(static_cast<double>(left), static_cast<double>(top)),
            QPointF(static_cast<double>(right + 1), static_cast<double>(bottom + 1))};
}

} // namespace

WindowPicture::WindowPicture() {
    setObjectName("windowPicture");
    setAccessibleName(tr("One element of the convolution"));
    setToolTip(tr("Click or drag in the result, or use the arrow keys, to move the window."));
    setFocusPolicy(Qt::StrongFocus);
    setMinimumHeight(6 * fontMetrics().height());
}

void WindowPicture::setWindow(std::shared_ptr<const WorkedWindow> window, int64_t channel) {
    m_window = std::move(window);
    m_channel = channel;
    update();
}

QRectF WindowPicture::columnRect(int column) const {
    const double each = (width() - 8 - (kColumns - 1) * kColumnGap) / kColumns, top = fontMetrics().height() + 4;
    return {4 + column * (each + kColumnGap), top, each, height() - top - 4};
}

QRectF WindowPicture::gridRect(int64_t rows, int64_t columns, int column) const {
    const QRectF room = columnRect(column);
    const QSizeF cells(static_cast<double>(columns), static_cast<double>(rows));
    QRectF grid({}, cells.scaled(room.size(), Qt::KeepAspectRatio).expandedTo({12, 12}));
    grid.moveTopLeft({room.center().x() - grid.width() / 2, room.top()});
    return grid;
}

QRectF WindowPicture::planeRect(const Tensor& image, int column) const {
    return gridRect(image.shape()[1], image.shape()[2], column);
}

void WindowPicture::choose(int64_t y, int64_t x) {
    const Shape& shape = m_window->result.shape();
    Ints position = m_window->position;
    position[1] = std::clamp<int64_t>(y, 0, shape[1] - 1);
    position[2] = std::clamp<int64_t>(x, 0, shape[2] - 1);
    if (position != m_window->position) emit positionChosen(position);
}

void WindowPicture::mousePressEvent(QMouseEvent* event) { mouseMoveEvent(event); }

/// A place on the input stands for the same place on the result.
void WindowPicture::mouseMoveEvent(QMouseEvent* event) {
    if (!m_window) return;
    for (const QRectF& plane : {planeRect(m_window->input, 0), resultRect()}) {
        if (!plane.contains(event->position())) continue;
        const QPointF at = event->position() - plane.topLeft();
        const Shape& shape = m_window->result.shape();
        return choose(static_cast<int64_t>(at.y() / plane.height() * static_cast<double>(shape[1])),
                      static_cast<int64_t>(at.x() / plane.width() * static_cast<double>(shape[2])));
    }
}

void WindowPicture::keyPressEvent(QKeyEvent* event) {
    const std::map<int, QPoint> moves{
        {Qt::Key_Left, {-1, 0}}, {Qt::Key_Right, {1, 0}}, {Qt::Key_Up, {0, -1}}, {Qt::Key_Down, {0, 1}}};
    if (!m_window || !moves.contains(event->key())) return QWidget::keyPressEvent(event);
    choose(m_window->position[1] + moves.at(event->key()).y(), m_window->position[2] + moves.at(event->key()).x());
}

void WindowPicture::paintCaption(QPainter& painter, int column, const QString& text) const {
    const QRectF room = columnRect(column);
    painter.setPen(Theme(palette()).faintText);
    painter.drawText(QRectF(room.left() - kColumnGap, 0, room.width() + 2 * kColumnGap, room.top()), Qt::AlignCenter,
                     text);
}

void WindowPicture::paintPlane(QPainter& painter, const Tensor& image, int64_t channel, int column,
                               const QRectF& marked) const {
    const Theme theme(palette());
    const QRectF place = planeRect(image, column);
    const QImage plane = planeImage(image, m_window->position[0], channel, theme);
    painter.drawImage(place, plane);
    const QTransform toPlace = QTransform::fromTranslate(place.left(), place.top())
                                   .scale(place.width() / plane.width(), place.height() / plane.height());
    painter.setPen(QPen(theme.selection, 2));
    painter.drawRect(toPlace.mapRect(marked.intersected(plane.rect())).adjusted(-1, -1, 1, 1));
}

/// Each cell is tinted by its size and sign, which still shows once a kernel is too large for its figures.
void WindowPicture::paintNumbers(QPainter& painter, const std::vector<std::optional<int64_t>>& numbers,
                                 int column) const {
    const Theme theme(palette());
    const int64_t columns = m_window->kernelWidth, rows = std::ssize(numbers) / columns;
    const QRectF grid = gridRect(rows, columns, column);
    const QSizeF size(grid.width() / static_cast<double>(columns), grid.height() / static_cast<double>(rows));
    int64_t most = 1;
    for (const auto& number : numbers) most = std::max(most, std::abs(number.value_or(0)));
    const double widest = fontMetrics().horizontalAdvance(QString::number(-most)) + 3;
    const double shrink = std::min(size.width() / widest, 1.0);
    QFont small = font();
    small.setPointSizeF(small.pointSizeF() * std::max(shrink, 0.1));
    painter.save();
    painter.setFont(small);
    for (int64_t i = 0; i < std::ssize(numbers); ++i) {
        const int64_t row = i / columns, number = numbers[i].value_or(0);
        const QRectF cell(grid.left() + static_cast<double>(i % columns) * size.width(),
                          grid.top() + static_cast<double>(row) * size.height(), size.width() - 1, size.height() - 1);
        const double strength = 0.07 + 0.45 * static_cast<double>(std::abs(number)) / static_cast<double>(most);
        painter.fillRect(cell, Theme::mix(theme.card,
                                          number == 0  ? theme.text
                                          : number < 0 ? theme.cpu
                                                       : theme.npu,
                                          strength));
        painter.setPen(numbers[i] ? theme.text : theme.faintText);
        if (shrink > 0.6) painter.drawText(cell, Qt::AlignCenter, numbers[i] ? QString::number(number) : tr("pad"));
    }
    painter.restore();
}

void WindowPicture::paintEvent(QPaintEvent*) {
    if (!m_window) return;
    const auto& taps = m_window->taps.at(m_channel);
    const Ints& position = m_window->position;
    std::vector<std::optional<int64_t>> codes, weights, products;
    for (const WorkedWindow::Tap& tap : taps) {
        codes.push_back(tap.code ? std::optional(*tap.code - m_window->zeroPoint) : std::nullopt);
        weights.emplace_back(tap.weight);
        products.emplace_back(tap.product);
    }
    QPainter painter(this);
    const QStringList captions{tr("input"), tr("code − zero point"), tr("× weight"),
                               tr("= %1 in all").arg(m_window->sumOf(m_channel)), tr("result")};
    for (int column = 0; column < kColumns; ++column) paintCaption(painter, column, captions[column]);
    paintPlane(painter, m_window->input, m_channel, 0,
               pixelsFrom(taps.front().y, taps.front().x, taps.back().y, taps.back().x));
    paintNumbers(painter, codes, 1);
    paintNumbers(painter, weights, 2);
    paintNumbers(painter, products, 3);
    paintPlane(painter, m_window->result, position[3], 4,
               pixelsFrom(position[1], position[2], position[1], position[2]));
}

} // namespace dg
