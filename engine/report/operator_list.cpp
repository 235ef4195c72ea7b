#include "engine/ops/registry.h"
#include "engine/report/reference.h"
#include "engine/support/text.h"
#include "engine/targets/target.h"

#include <algorithm>
#include <cstring>

namespace dg {
namespace {

using Ops = std::vector<const OpDef*>;

Ops opsWhere(std::string_view prefix, const auto& holds) {
    Ops ops;
    std::ranges::copy_if(allOps(), std::back_inserter(ops),
                         [&](const OpDef* op) { return op->name.starts_with(prefix) && holds(*op); });
    std::ranges::sort(ops, {}, &OpDef::name);
    return ops;
}

std::string nameOf(const OpDef* op) {
    std::string_view name = op->name.substr(op->name.find('.') + 1);
    if (name.ends_with(".default")) name.remove_suffix(std::strlen(".default"));
    return fmt::format("`{}`", name);
}

std::string paragraphOf(const Ops& ops) {
    constexpr size_t kWidth = 116;
    std::vector<std::string> lines(1);
    for (const OpDef* op : ops) {
        if (lines.back().size() + nameOf(op).size() > kWidth) lines.emplace_back();
        lines.back() += (lines.back().empty() ? "" : " ") + nameOf(op) + (op == ops.back() ? "." : ",");
    }
    return join(lines, "\n") + "\n";
}

struct Column {
    Flow flow;
    RuleBook rules = flow.ruleBook();
};

std::string supportOf(const Column& column, const OpDef& op) {
    const auto& [flow, rules] = column;
    std::vector<std::string> names;
    if (const auto row = rules.ops.find(&op); row != rules.ops.end()) {
        for (const Rule& rule : row->second)
            if (rule.level == Level::Hardware) names.push_back(rule.id);
        if (std::ranges::count(names, "u55-op") > 0) return "no";
        return names.empty() ? "yes" : "within " + join(names, ", ");
    }
    for (const Passes* passes : {&flow.prepare, &flow.edge})
        for (const Pass& pass : *passes)
            if (std::ranges::count(pass.restates, &op) > 0) names.push_back(pass.name);
    if (!names.empty()) return "through " + join(names, " or ");
    return op.splits() ? "split" : "no";
}

} // namespace

std::string operatorList() {
    std::vector<Column> columns;
    for (const char* name : {"imxrt700", "ethos-u85-128", "ethos-u55-128"}) {
        const Target target = findTarget(name);
        columns.push_back({target.flow(Options(target.options, {}))});
    }
    const auto hasRow = [&](const OpDef& op) {
        const auto isSupported = [&](const Column& column) { return column.rules.ops.contains(&op); };
        return !op.has(Alias) && !op.has(SizedByData) && (!op.splits() || std::ranges::any_of(columns, isSupported));
    };
    std::string text = R"(# Operators

`delegraph-cli operators` prints this page from the tables that the compiler uses. Every op here can be run, and its
in-place form too. So can the `_copy` form of each view, and the elementwise `prims`. An overload named `complex` stands for
the op on complex numbers. Any other op is an opaque CPU node.

## Edge ops

*Yes* means that the target has the op, and *within* names the hardware's rules for it; [Targets](targets.md) gives the
limits and other conditions.
*Through* names the passes that restate it.

| Op | Neutron | TOSA, VGF, Ethos-U85 | Ethos-U55, U65 |
|---|---|---|---|
)";
    for (const OpDef* op : opsWhere("aten.", hasRow))
        text += fmt::format("| {} | {} |\n", nameOf(op),
                            join(columns, " | ", [&](const Column& column) { return supportOf(column, *op); }));
    const auto any = [](const OpDef&) { return true; };
    text += "\n## Other spellings\n\nThese become edge ops in the first pass.\n\n" +
            paragraphOf(opsWhere("aten.", [](const OpDef& op) { return op.has(Alias); }));
    text +=
        "\n## Composites\n\nArm's targets split these before calibration. Neutron splits them after it, so their "
        "parts stay in float.\n\n" +
        paragraphOf(opsWhere("aten.", [&](const OpDef& op) { return !op.has(Alias) && op.splits() && !hasRow(op); }));
    text += "\n## Sized by the data\n\n`run` takes these and the ops after them. To compile, [cut](models.md#cutting) "
            "before them.\n\n" +
            paragraphOf(opsWhere("", [](const OpDef& op) { return op.has(SizedByData); }));
    for (const char* library : {"prims", "quantized_decomposed", "torchao"})
        text += fmt::format("\n## Of `{}`\n\n{}", library, paragraphOf(opsWhere(library, any)));
    return text + "\n## TFLite operators\n\n" + paragraphOf(opsWhere("tfl.", any)) + "\n## TOSA operators\n\n" +
           paragraphOf(opsWhere("tosa.", any)) + "\n## Cortex-M kernels\n\n" + paragraphOf(opsWhere("cortex_m.", any));
}

} // namespace dg
