#include "engine/diagram/strip.h"

#include "engine/support/text.h"

#include <cmath>

namespace dg {
namespace {

/// The text is empty if it is not known.
std::pair<double, std::string> amountOf(const BoxFigures& figures, Measure measure) {
    switch (measure) {
    case Measure::Time: return {figures.ms.value_or(0), figures.timeText()};
    case Measure::Error:
        if (!figures.ownSqnrDb) return {};
        return {std::pow(10, -std::max(*figures.ownSqnrDb, 0.0) / 10),
                decibels(*figures.ownSqnrDb) + " by its own error"};
    case Measure::Memory:
        return {figures.sramBytes, figures.sramBytes > 0 ? byteSize(figures.sramBytes) + " in use" : ""};
    default: return {figures.macs, figures.macs > 0 ? roughCount(figures.macs) + " MACs" : ""};
    }
}

/// In proportion, but for the tallest twentieth. Those grow by the logarithm, so that they do not flatten the rest.
void scaleToOne(std::vector<Strip::Bar>& bars) {
    std::vector<double> amounts;
    for (const Strip::Bar& bar : bars)
        if (bar.height > 0) amounts.push_back(bar.height);
    if (amounts.empty()) return;
    std::ranges::sort(amounts, std::greater());
    const double usual = amounts[amounts.size() / 20];
    const auto heightOf = [&](double amount) {
        return amount <= usual ? amount / usual : 1 + std::log(amount / usual) / 4;
    };
    for (Strip::Bar& bar : bars) bar.height = heightOf(bar.height) / heightOf(amounts.front());
}

} // namespace

Strip stripOf(const Diagram& whole, const std::vector<BoxFigures>& figures, Measure measure) {
    Strip strip;
    std::map<int, BoxFigures> ofPartition;
    for (const int index : runningOrder(whole)) {
        const Diagram::Box& box = whole.boxes[index];
        if (box.isPill() &&
            (box.kind != Diagram::Kind::Conversion || box.partition >= 0 || figures[index].sramBytes == 0))
            continue;
        const auto [amount, text] = amountOf(figures[index], measure);
        strip.bars.push_back({NodeKey::of(whole.graph->node(box.node)),
                              box.title + " · " + (box.module.empty() ? box.name : box.module), text, box.reason,
                              amount, box.accepted, !box.reason.empty() || box.isPill()});
        strip.isKnown |= !text.empty();
        if (box.partition < 0) continue;
        if (strip.partitions.empty() || strip.partitions.back().id != box.partition)
            strip.partitions.push_back({.first = strip.bars.size() - 1, .id = box.partition});
        strip.partitions.back().end = strip.bars.size();
        if (!figures[index].ms) continue;
        BoxFigures& sum = ofPartition[box.partition];
        sum.ms = sum.ms.value_or(0) + *figures[index].ms;
        sum.isMeasured &= figures[index].isMeasured;
    }
    scaleToOne(strip.bars);
    for (Strip::Partition& partition : strip.partitions) partition.time = ofPartition[partition.id].timeText();
    return strip;
}

} // namespace dg
