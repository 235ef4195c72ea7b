#include "views/panels/graph_pages.h"

#include "views/look/glossary.h"
#include "views/look/style.h"
#include "views/panels/close_up_page.h"
#include "views/panels/diff_view.h"
#include "views/panels/labels.h"
#include "views/panels/text_view.h"
#include "views/panels/tune_page.h"

#include <QComboBox>
#include <QGridLayout>
#include <QPainter>
#include <QTabBar>

namespace dg {
namespace {

/// What the canvas's colours stand for.
class Legend : public QWidget {
public:
    Legend() {
        setAccessibleName(GraphPages::tr("Legend"));
        setColouring(Colouring::Placement);
    }

    void setColouring(Colouring colouring) {
        m_colouring = colouring;
        int width = 0;
        for (const auto& [text, colour] : entries()) width += widthOf(text);
        setFixedWidth(width);
        setToolTip(showsError(colouring) ? meaningOf("SQNR") : "");
        update();
    }

protected:
    void paintEvent(QPaintEvent*) override {
        QPainter painter(this);
        painter.setRenderHint(QPainter::Antialiasing);
        for (int left = 0; const auto& [text, colour] : entries()) {
            painter.setPen(Qt::NoPen);
            painter.setBrush(colour);
            painter.drawRoundedRect(left, height() / 2 - 5, 10, 10, 3, 3);
            painter.setPen(Theme(palette()).faintText);
            painter.drawText(left + 14, 0, width(), height(), Qt::AlignVCenter, text);
            left += widthOf(text);
        }
    }

private:
    int widthOf(const QString& text) const { return fontMetrics().horizontalAdvance(text) + 24; }

    std::vector<std::pair<QString, QColor>> entries() const {
        const Theme theme(palette());
        const auto tr = [](const char* text) { return GraphPages::tr(text); };
        using enum Diagram::Kind;
        switch (m_colouring) {
        case Colouring::Placement: return {{"NPU", theme.npu}, {"CPU", theme.cpu}};
        case Colouring::Time: return {{tr("quick"), theme.heat(0)}, {tr("slowest"), theme.heat(1)}};
        case Colouring::OpKind:
            return {{tr("weights"), theme.kind(Weighted)},
                    {tr("function"), theme.kind(Activation)},
                    {tr("sum"), theme.kind(Arithmetic)},
                    {tr("pool"), theme.kind(Pooling)},
                    {tr("move"), theme.kind(Movement)}};
        default: return {{"10 dB", theme.error(10)}, {"40 dB", theme.error(40)}};
        }
    }

    Colouring m_colouring = Colouring::Placement;
};

} // namespace

BeforeAndAfter::BeforeAndAfter(Document& document)
    : m_document(document), m_beforeTitle(helpLabel({})), m_afterTitle(titleLabel({})) {
    auto* grid = new QGridLayout(this);
    grid->setContentsMargins(0, 4, 0, 0);
    for (int column = 0; QLabel * title : {m_beforeTitle, m_afterTitle}) {
        title->setAlignment(Qt::AlignCenter);
        grid->addWidget(title, 0, column);
        grid->setColumnStretch(column++, 1);
    }
    grid->setRowStretch(1, 1);
    connect(&document.browser(), &StepBrowser::stepChanged, this, &BeforeAndAfter::nameSteps);
}

void BeforeAndAfter::nameSteps() {
    const StepBrowser& browser = m_document.browser();
    const QString name = qt(browser.steps()[browser.stepIndex()]->name);
    m_beforeTitle->setText(tr("Before %1").arg(name));
    m_afterTitle->setText(tr("After it"));
}

void BeforeAndAfter::showEvent(QShowEvent*) {
    m_document.browser().setBeforeWanted(true);
    m_canvases = std::make_unique<QWidget>();
    auto *before = new Canvas(m_document, Canvas::Role::StepBefore),
         *after = new Canvas(m_document, Canvas::Role::StepAfter);
    before->setObjectName("before");
    after->setObjectName("after");
    auto* row = new QHBoxLayout(m_canvases.get());
    row->setContentsMargins({});
    row->setSpacing(4);
    for (const auto& [one, other] : {std::pair(before, after), {after, before}}) {
        row->addWidget(one);
        connect(one, &Canvas::moved, other, [one = one, other = other] { other->alignWith(*one); });
    }
    findChild<QGridLayout*>()->addWidget(m_canvases.get(), 1, 0, 1, 2);
}

void BeforeAndAfter::hideEvent(QHideEvent*) {
    m_document.browser().setBeforeWanted(false);
    m_canvases.reset();
}

GraphPages::GraphPages(Document& document, Canvas* canvas, QWidget* compare)
    : m_tune(new TunePage(document)), m_closeUp(new CloseUpPage(document)) {
    setObjectName("views");
    setDocumentMode(true);
    tabBar()->setFont(weighted(font(), QFont::Medium));
    addTab(canvas, tr("Graph"));
    addTab(new BeforeAndAfter(document), tr("Before and after"));
    addTab(new TextView(document), tr("Text"));
    addTab(new DiffView(document), tr("Changes"));
    addTab(compare, tr("Compare"));
    addTab(m_tune, tr("Tune"));
    addTab(m_closeUp, tr("Close-up"));

    auto* legend = new Legend;
    m_legend = legend;
    auto* list = new QComboBox;
    list->setObjectName("colouring");
    list->setAccessibleName(tr("Colour by"));
    list->setToolTip(tr("What the boxes are coloured by"));
    list->addItems({tr("Placement"), tr("Kind of op"), tr("Error so far"), tr("Own error"), tr("Time")});
    connect(list, &QComboBox::currentIndexChanged, this, [=, &document](int index) {
        const auto colouring = static_cast<Colouring>(index);
        canvas->setColouring(colouring);
        legend->setColouring(colouring);
        if (showsError(colouring) && document.compilation() && !document.runs().accuracy())
            document.runs().evaluateQuietly();
    });
    auto* corner = new QWidget;
    auto* row = new QHBoxLayout(corner);
    row->setContentsMargins(0, 0, 2, 2);
    row->addWidget(legend);
    row->addWidget(list);
    setCornerWidget(corner);
    connect(this, &QTabWidget::currentChanged, corner,
            [=, this] { corner->setHidden(currentWidget() == m_tune || currentWidget() == m_closeUp); });
}

/// The legend gives way to the tabs.
void GraphPages::resizeEvent(QResizeEvent* event) {
    const int listWidth = cornerWidget()->findChild<QComboBox*>()->sizeHint().width();
    m_legend->setVisible(width() > tabBar()->sizeHint().width() + m_legend->width() + listWidth + 12);
    QTabWidget::resizeEvent(event);
}

} // namespace dg
