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
        paintRounded(painter, rect(), Theme::mix(theme.card, theme.cpu, 0.11), Qt::transparent, 8);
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
    connect(&document, &Document::assessmentChanged, this, [this] {
        const std::optional<Assessment> assessment = m_document.assessment();
        const std::string lost = assessment && assessment->right.isNo() ? assessment->right.message : "";
        if (std::exchange(m_lostResults, lost) != lost) refresh();
    });
}

void ProblemsPanel::refresh() {
    const Findings* findings = m_document.findings();
    auto* page = new QWidget;
    auto* column = new QVBoxLayout(page);
    column->setContentsMargins(6, 6, 6, 6);
    column->setSpacing(8);
    const size_t count = findings && findings->summary.hasNpu ? findings->blockers.size() : 0;
    for (size_t i = 0; i < std::min(count, kProblemsShown); ++i) column->addWidget(cardFor(findings->blockers[i]));
    if (const auto assessment = m_document.assessment(); assessment && assessment->right.isNo()) {
        const Answer& right = assessment->right;
        column->addWidget(makeCard(tr("Results are lost"), right.message, nullptr,
                                   right.node.empty() ? NodeKeys() : NodeKeys{{right.node, right.origin}}));
    }
    if (const RemedyOffer* offer = bestEdgeRemedy())
        column->addWidget(makeCard(tr("The inputs and outputs take time"), {}, offer, {}));
    m_count = column->count() + static_cast<int>(count - std::min(count, kProblemsShown));
    if (count > kProblemsShown)
        column->addWidget(helpLabel(tr("The table Blockers, under View ▸ Details, has all %1.").arg(count)));
    if (m_count == 0)
        column->addWidget(
            helpLabel(findings ? tr("Nothing keeps an op off the NPU. An op that stays on the CPU is listed here, with "
                                    "the reason and a remedy.")
                               : tr("Once the model is compiled, the ops that stay on the CPU are listed here.")));
    column->addStretch();
    // One of its buttons may be what has led here.
    if (QWidget* old = takeWidget()) old->deleteLater();
    setWidget(page);
    page->show();
    emit listed();
}

const RemedyOffer* ProblemsPanel::bestEdgeRemedy() const {
    const RemedyOffer* best = nullptr;
    double least = 0.9;
    for (const RemedyOffer& offer : m_document.offers()) {
        const auto &with = offer.with.cost, &without = offer.without.cost;
        if (!isEdgeRemedy(offer.name) || offer.chosen || !with || !without || !with->ms || !without->ms) continue;
        if (const double share = *with->ms / *without->ms; share < least)
            std::tie(best, least) = std::pair(&offer, share);
    }
    return best;
}

QWidget* ProblemsPanel::cardFor(const Blocker& blocker) {
    const auto& offers = m_document.offers();
    const auto offer = std::ranges::find_if(offers, [&](const RemedyOffer& each) { return each.helps(blocker.nodes); });
    NodeKeys keys;
    for (const Node* node : blocker.nodes) keys.push_back(NodeKey::of(*node));
    std::string text = capitalized(blocker.message) + ".";
    if (offer == offers.end()) text += " To be gained: " + payoffText(m_document.findings()->placement, blocker);
    return makeCard(tr("%1: %2 on the CPU").arg(qt(printable(blocker.op)), qt(counted(blocker.nodes.size(), "op"))),
                    text, offer == offers.end() ? nullptr : &*offer, keys);
}

QWidget* ProblemsPanel::makeCard(const QString& title, const std::string& text, const RemedyOffer* offer,
                                 const NodeKeys& nodes) {
    auto* card = new TintedBox;
    auto* column = new QVBoxLayout(card);
    column->setContentsMargins(12, 10, 12, 10);
    column->setSpacing(6);
    column->addWidget(titleLabel(title));
    if (!text.empty()) column->addWidget(wrappingLabel(qt(printable(text))));
    auto* buttons = new QHBoxLayout;
    const auto addButton = [&](const char* name, const QString& label, const std::function<void()>& run) {
        auto* button = new QPushButton(label);
        button->setObjectName(name);
        connect(button, &QPushButton::clicked, this, run);
        buttons->addWidget(button);
        return button;
    };
    if (offer) {
        column->addWidget(wrappingLabel(tr("Remedy: %1").arg(qt(offer->summary))));
        std::string payoff = offer->payoffText();
        if (offer->with.accuracy && offer->without.accuracy &&
            std::abs(offer->with.accuracy->sqnrDb - offer->without.accuracy->sqnrDb) >= 1)
            payoff += fmt::format(" · accuracy {} → {}", decibels(offer->without.accuracy->sqnrDb),
                                  decibels(offer->with.accuracy->sqnrDb));
        column->addWidget(helpLabel(qt(payoff).replace(' ', QChar::Nbsp).replace(QString("·") + QChar::Nbsp, "· ")));
        setPrimary(*addButton("applyRemedy", tr("Apply the remedy"),
                              [this, name = offer->name] { m_document.setRemedy(name, true); }));
    }
    if (!nodes.empty()) addButton("showProblem", tr("Show"), [this, nodes] { m_document.browser().selectAll(nodes); });
    buttons->addStretch();
    column->addLayout(buttons);
    return card;
}

} // namespace dg
