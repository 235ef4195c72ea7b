#include "views/panels/problems_panel.h"

#include "engine/support/text.h"
#include "views/look/style.h"
#include "views/look/theme.h"
#include "views/panels/labels.h"

#include <QPainter>
#include <QPushButton>
#include <QVBoxLayout>

namespace dg {
namespace {

constexpr size_t kProblemsShown = 8;

class TintedBox : public QWidget {
protected:
    void paintEvent(QPaintEvent*) override {
        const Theme theme(palette());
        QPainter painter(this);
        painter.setRenderHint(QPainter::Antialiasing);
        painter.setPen(Qt::NoPen);
        painter.setBrush(Theme::mix(theme.card, theme.cpu, 0.11));
        painter.drawRoundedRect(rect(), 8, 8);
    }
};

} // namespace

ProblemsPanel::ProblemsPanel(Document& document) : m_document(document) {
    setObjectName("problems");
    setAccessibleName(tr("Problems"));
    setFrameShape(QFrame::NoFrame);
    setWidgetResizable(true);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    connect(&document, &Document::offersChanged, this, &ProblemsPanel::refresh);
}

void ProblemsPanel::refresh() {
    const Findings* findings = m_document.findings();
    auto* page = new QWidget;
    auto* column = new QVBoxLayout(page);
    column->setContentsMargins(6, 6, 6, 6);
    column->setSpacing(8);
    const size_t count = findings ? findings->blockers.size() : 0;
    for (size_t i = 0; i < std::min(count, kProblemsShown); ++i) column->addWidget(cardFor(findings->blockers[i]));
    if (count > kProblemsShown)
        column->addWidget(helpLabel(tr("The table Blockers, under View ▸ Details, has all %1.").arg(count)));
    if (count == 0)
        column->addWidget(
            helpLabel(findings ? tr("Nothing keeps an op off the NPU. An op that stays on the CPU is listed here, with "
                                    "the reason and a remedy.")
                               : tr("Once the model is compiled, the ops that stay on the CPU are listed here.")));
    column->addStretch();
    // One of its buttons may be what has led here.
    if (QWidget* old = takeWidget()) old->deleteLater();
    setWidget(page);
    page->show();
}

QWidget* ProblemsPanel::cardFor(const Blocker& blocker) {
    auto* card = new TintedBox;
    auto* column = new QVBoxLayout(card);
    column->setContentsMargins(12, 10, 12, 10);
    column->setSpacing(6);
    const auto addButton = [&](QBoxLayout* row, const QString& name, const QString& text,
                               const std::function<void()>& run) {
        auto* button = new QPushButton(text);
        button->setObjectName(name);
        connect(button, &QPushButton::clicked, this, run);
        row->addWidget(button, 0, Qt::AlignLeft);
        return button;
    };
    column->addWidget(
        titleLabel(tr("%1: %2 on the CPU").arg(qt(printable(blocker.op)), qt(counted(blocker.nodes.size(), "op")))));
    column->addWidget(wrappingLabel(qt(printable(capitalized(blocker.message))) + "."));
    const auto offer =
        std::ranges::find_if(m_document.offers(), [&](const RemedyOffer& each) { return each.helps(blocker.nodes); });
    const bool hasOffer = offer != m_document.offers().end();
    column->addWidget(helpLabel(
        hasOffer
            ? tr("With the remedy %1: %2").arg(qt(offer->name), qt(offer->payoffText()))
            : tr("On the NPU, that would gain: %1").arg(qt(payoffText(m_document.findings()->placement, blocker)))));
    auto* buttons = new QHBoxLayout;
    if (hasOffer) {
        QPushButton* apply = addButton(buttons, "applyRemedy", tr("Apply the remedy"),
                                       [this, name = offer->name] { m_document.setRemedy(name, true); });
        apply->setToolTip(qt(offer->summary));
        setPrimary(*apply);
    }
    NodeKeys keys;
    for (const Node* node : blocker.nodes) keys.push_back(NodeKey::of(*node));
    addButton(buttons, "showProblem", tr("Show"), [this, keys] { m_document.browser().selectAll(keys); });
    buttons->addStretch();
    column->addLayout(buttons);
    return card;
}

} // namespace dg
