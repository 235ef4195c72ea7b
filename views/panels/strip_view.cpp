#include "views/panels/strip_view.h"

#include "engine/support/text.h"
#include "views/look/glossary.h"
#include "views/look/style.h"
#include "views/panels/panel_dock.h"

#include <QApplication>
#include <QGridLayout>
#include <QMouseEvent>
#include <QPainter>
#include <QTextDocument>
#include <QToolButton>
#include <QToolTip>

namespace dg {
namespace {

constexpr double kStripInset = 4, kWidestBar = 28;

} // namespace

StripBars::StripBars(Document& document, Canvas& canvas) : m_document(document), m_canvas(canvas) {
    setAccessibleName(tr("The whole model, layer by layer"));
    setMouseTracking(true);
    setCursor(Qt::PointingHandCursor);
    setFont(weighted(font(), QFont::Normal, 0.93));
    connect(&document.browser(), &StepBrowser::diagramChanged, this, &StripBars::refresh);
    connect(&document.browser(), &StepBrowser::selectionChanged, this, &StripBars::findBoxes);
    connect(&document, &Document::costsChanged, this, &StripBars::refresh);
    connect(&document.runs(), &AccuracyRuns::accuracyChanged, this, &StripBars::refresh);
    connect(&canvas, &Canvas::moved, this, &StripBars::followCanvas);
    canvas.installEventFilter(this);
}

bool StripBars::eventFilter(QObject*, QEvent* event) {
    // The frame stands for what the canvas shows, which is nothing while another tab is in front.
    if (event->type() == QEvent::Show || event->type() == QEvent::Hide) update();
    return false;
}

void StripBars::setMeasure(Measure measure) {
    m_measure = measure;
    const AccuracyRuns& runs = m_document.runs();
    if (measure == Measure::Error && m_document.compilation() && !runs.accuracy() && !runs.isEvaluating())
        m_document.runs().evaluateQuietly();
    refresh();
}

void StripBars::refresh() {
    const DiagramPtr& overview = m_document.browser().overview();
    const Result<Profile>& profile = m_document.costs().profile();
    const auto& accuracy = m_document.runs().accuracy();
    m_strip = {};
    if (overview)
        m_strip = stripOf(
            *overview, figuresOf(*overview, profile ? &*profile : nullptr, accuracy ? &*accuracy : nullptr), m_measure);
    m_picture = {};
    findBoxes();
}

void StripBars::findBoxes() {
    const ScenePtr& scene = m_canvas.scene();
    m_scene = scene;
    m_barsOfBox.clear();
    m_selected.reset();
    update();
    if (!scene) return;
    const Diagram& diagram = scene->diagram();
    const NodeFinder find(*diagram.graph);
    const Node* selected = m_document.browser().selectedNode();
    m_barsOfBox.assign(diagram.boxes.size(), {SIZE_MAX, 0});
    for (size_t bar = 0; bar < m_strip.bars.size(); ++bar) {
        const NodeKey& key = m_strip.bars[bar].key;
        if (selected && (key.name == selected->name || (!m_selected && key.origin == NodeKey::of(*selected).origin)))
            m_selected = bar;
        const Node* node = find(key);
        if (!node) continue;
        auto& [first, end] = m_barsOfBox[diagram.boxOf[node->id]];
        std::tie(first, end) = std::pair(std::min(first, bar), bar + 1);
    }
    followCanvas();
}

void StripBars::followCanvas() {
    if (m_scene.lock() != m_canvas.scene()) return findBoxes();
    std::pair<size_t, size_t> range(SIZE_MAX, 0);
    for (const int box : m_canvas.boxesInView())
        range = {std::min(range.first, m_barsOfBox[box].first), std::max(range.second, m_barsOfBox[box].second)};
    if (std::exchange(m_inView, range) != range) update();
}

double StripBars::xOf(size_t bar) const {
    const auto count = static_cast<double>(std::max<size_t>(m_strip.bars.size(), 1));
    return kStripInset + (width() - 2 * kStripInset) * static_cast<double>(bar) / count;
}

const Strip::Bar* StripBars::barAt(double x) const {
    if (m_strip.bars.empty()) return nullptr;
    const double place = (x - kStripInset) / (xOf(1) - xOf(0));
    return &m_strip.bars[static_cast<size_t>(std::clamp(place, 0.0, static_cast<double>(m_strip.bars.size() - 1)))];
}

void StripBars::drawPicture(const Theme& theme) {
    m_picture = QPixmap(size() * devicePixelRatio());
    m_picture.setDevicePixelRatio(devicePixelRatio());
    m_picture.fill(Qt::transparent);
    QPainter painter(&m_picture);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setFont(font());
    const double floor = height() - fontMetrics().height() - 6, pitch = xOf(1) - xOf(0);
    const double thickness = std::clamp(pitch * 0.76, 1.0, kWidestBar);
    // The CPU's bars come last, so that they show where many bars share a pixel.
    for (const bool onCpu : {false, true})
        for (size_t index = 0; index < m_strip.bars.size(); ++index) {
            const Strip::Bar& bar = m_strip.bars[index];
            if (bar.isOnCpu != onCpu) continue;
            const double tall = std::max((floor - 4) * (m_strip.isKnown ? bar.height : 0.3), 2.5);
            painter.setPen(Qt::NoPen);
            painter.setBrush(onCpu ? theme.cpu : (bar.isOnNpu ? theme.npu : theme.wire));
            painter.drawRoundedRect(QRectF(xOf(index) + (pitch - thickness) / 2, floor - tall, thickness, tall), 1.5,
                                    1.5);
        }
    for (const Strip::Partition& partition : m_strip.partitions) {
        const QRectF span(QPointF(xOf(partition.first) + 1, floor + 2), QPointF(xOf(partition.end) - 1, floor + 4));
        painter.fillRect(span, theme.npu);
        const QString name = tr("Partition %1").arg(partition.id);
        painter.setPen(theme.faintText);
        for (const QString& label :
             {partition.time.empty() ? name : name + ": " + qt(partition.time), name, QString::number(partition.id)}) {
            if (fontMetrics().horizontalAdvance(label) > span.width()) continue;
            painter.drawText(span.adjusted(0, 3, 0, fontMetrics().height() + 1), Qt::AlignCenter, label);
            break;
        }
    }
}

void StripBars::paintEvent(QPaintEvent*) {
    const Theme theme(palette());
    if (m_picture.size() != size() * devicePixelRatio()) drawPicture(theme);
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    if (const auto [first, end] = m_inView;
        m_canvas.isVisible() && first < end && end - first + 2 < m_strip.bars.size()) {
        painter.setPen(theme.selection);
        painter.setBrush(Theme::mix(theme.card, theme.selection, 0.1));
        painter.drawRoundedRect(QRectF(QPointF(xOf(first) - 1.5, 0.5), QPointF(xOf(end) + 1.5, height() - 0.5)), 4, 4);
    }
    if (m_selected)
        painter.fillRect(QRectF(QPointF(xOf(*m_selected) - 0.5, 1), QPointF(xOf(*m_selected + 1) + 0.5, height() - 1)),
                         Theme::mix(theme.card, theme.selection, 0.4));
    painter.drawPixmap(0, 0, m_picture);
    painter.setPen(theme.faintText);
    if (!m_strip.isKnown && !m_strip.bars.empty())
        painter.drawText(rect().adjusted(8, 2, 0, 0), Qt::AlignTop,
                         tr("This measure is not known here, so all the layers are drawn alike."));
}

void StripBars::mousePressEvent(QMouseEvent* event) { m_pressedAt = event->position().x(); }

void StripBars::mouseMoveEvent(QMouseEvent* event) {
    const Strip::Bar* bar = barAt(event->position().x());
    if (!bar) return;
    m_canvas.lookAt(bar->key);
    std::vector<std::string> lines{bar->label, bar->figure, bar->reason.empty() ? "" : "On the CPU: " + bar->reason};
    std::erase(lines, "");
    QToolTip::showText(event->globalPosition().toPoint(),
                       Qt::convertFromPlainText(qt(join(lines, "\n")), Qt::WhiteSpaceNormal), this);
}

void StripBars::mouseReleaseEvent(QMouseEvent* event) {
    m_canvas.endLook(/*goesBack=*/false);
    const Strip::Bar* bar = barAt(event->position().x());
    if (bar && std::abs(event->position().x() - m_pressedAt) < QApplication::startDragDistance())
        m_document.browser().select(NodeKey(bar->key));
}

void StripBars::leaveEvent(QEvent*) { m_canvas.endLook(/*goesBack=*/true); }

StripView::StripView(Document& document, Canvas& canvas) {
    auto* bars = new StripBars(document, canvas);
    auto* grid = new QGridLayout(this);
    grid->setContentsMargins(8, 6, 8, 4);
    grid->setSpacing(2);
    for (int index = 0;
         const char* name : {QT_TR_NOOP("Time"), QT_TR_NOOP("Error"), QT_TR_NOOP("Memory"), QT_TR_NOOP("MACs")}) {
        auto* button = new QToolButton;
        button->setObjectName(QString("measure") + name);
        button->setText(tr(name));
        button->setToolTip(meaningOf(name));
        button->setAutoRaise(true);
        button->setAutoExclusive(true);
        button->setCheckable(true);
        button->setChecked(index == 0);
        button->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Fixed);
        connect(button, &QToolButton::clicked, bars, [=] { bars->setMeasure(static_cast<Measure>(index)); });
        grid->addWidget(button, index / 2, index % 2);
        ++index;
    }
    grid->setColumnMinimumWidth(2, 4);
    grid->addWidget(bars, 0, 3, 2, 1);
    grid->setColumnStretch(3, 1);
    setFixedHeight(4 * fontMetrics().height() + 12);
}

void StripView::paintEvent(QPaintEvent*) { paintSheet(*this); }

} // namespace dg
