#include "engine/ops/composite.h"
#include "engine/ops/edge/edge.h"
#include "engine/support/error.h"

#include <algorithm>

namespace dg::edge {
namespace {

/// A tensor with a letter for each axis.
struct Term {
    Value value;
    std::string labels;
};

bool has(const std::string& labels, char label) { return labels.find(label) != std::string::npos; }

std::string only(std::string labels, const auto& keep) {
    std::erase_if(labels, [&](char label) { return !keep(label); });
    return labels;
}

/// The axes under an ellipsis get labels that no letter has, counted from the right.
std::string spelledOut(std::string labels, int64_t hidden) {
    std::string unnamed;
    for (int64_t axis = hidden; axis > 0; --axis) unnamed += static_cast<char>(axis);
    const size_t dots = labels.find("...");
    return dots == std::string::npos ? labels : labels.replace(dots, 3, unnamed);
}

/// Sums over the labels that are not wanted, and puts the rest in that order.
Value arranged(Builder& b, const Term& term, const std::string& wanted) {
    const std::string kept = only(term.labels, [&](char label) { return has(wanted, label); });
    Ints summed, order;
    for (size_t axis = 0; axis < term.labels.size(); ++axis)
        if (!has(kept, term.labels[axis])) summed.push_back(static_cast<int64_t>(axis));
    for (const char label : wanted) {
        if (!has(kept, label)) reject("the result has a label that no operand has");
        order.push_back(static_cast<int64_t>(kept.find(label)));
    }
    return permute(b, summed.empty() ? term.value : b.add(kSum, {term.value}, {{"dim", summed}}), order);
}

Term contracted(Builder& b, const Term& x, const Term& y, const std::string& needed) {
    const std::string batch = only(x.labels, [&](char c) { return has(y.labels, c) && has(needed, c); });
    const std::string inner = only(x.labels, [&](char c) { return has(y.labels, c) && !has(needed, c); });
    const std::string rows = only(x.labels, [&](char c) { return !has(y.labels, c) && has(needed, c); });
    const std::string columns = only(y.labels, [&](char c) { return !has(x.labels, c) && has(needed, c); });
    const auto sizeIn = [&](const Term& term, char c) {
        return has(term.labels, c) ? b.shape(term.value)[term.labels.find(c)] : 1;
    };
    const auto sizes = [&](const std::string& labels) {
        Shape shape;
        for (const char label : labels) shape.push_back(std::max(sizeIn(x, label), sizeIn(y, label)));
        return shape;
    };
    const auto matrices = [&](const Term& term, const std::string& down, const std::string& across) {
        Value value = arranged(b, term, batch + down + across);
        if (const Shape full = sizes(batch + down + across); full != b.shape(value))
            value = b.add(kExpand, {value}, {{"size", full}});
        return view(b, value, {elementCount(sizes(batch)), elementCount(sizes(down)), elementCount(sizes(across))});
    };
    const Value product = b.add(kBmm, {matrices(x, rows, inner), matrices(y, inner, columns)});
    return {view(b, product, sizes(batch + rows + columns)), batch + rows + columns};
}

Values einsum(Builder& b, const Node& node) {
    std::string equation = node.attrs.text("equation");
    std::erase(equation, ' ');
    const size_t arrow = equation.find("->");
    std::string left = equation.substr(0, arrow) + ",", all;
    std::vector<Term> terms;
    int64_t mostHidden = 0;
    for (const Value operand : node.inputs) {
        std::string labels = left.substr(0, left.find(','));
        left.erase(0, labels.size() + 1);
        const int64_t hidden = has(labels, '.') ? b.type(operand).rank() + 3 - std::ssize(labels) : 0;
        mostHidden = std::max(mostHidden, hidden);
        all += labels = spelledOut(labels, hidden);
        if (std::ssize(labels) != b.type(operand).rank())
            reject("the equation does not fit {}", toString(b.type(operand)));
        if (std::ranges::any_of(labels, [&](char c) { return std::ranges::count(labels, c) > 1; }))
            reject("a label that repeats within one operand is not implemented");
        terms.push_back({operand, labels});
    }
    if (terms.empty() || !left.empty()) reject("the equation does not fit {} operands", terms.size());
    std::string unrepeated = only(all, [&](char c) { return c >= 'A' && std::ranges::count(all, c) == 1; });
    std::ranges::sort(unrepeated);
    const std::string result =
        spelledOut(arrow == std::string::npos ? "..." + unrepeated : equation.substr(arrow + 2), mostHidden);
    for (size_t next = 1; next < terms.size(); ++next) {
        std::string needed = result;
        for (size_t later = next + 1; later < terms.size(); ++later) needed += terms[later].labels;
        terms[0] = contracted(b, terms[0], terms[next], needed);
    }
    return {arranged(b, terms[0], result)};
}

} // namespace

const OpDef kEinsum = composite("aten.einsum.default", "tensors* | equation path=none", einsum);

} // namespace dg::edge
