#include "engine/frontends/pt2/shapes.h"

#include "engine/frontends/pt2/guards.h"
#include "engine/frontends/pt2/json.h"
#include "engine/frontends/pt2/symbols.h"
#include "engine/support/text.h"

namespace dg::pt2 {
namespace {

const Json& storedSizesOf(const Json& program, const std::string& input) {
    return program.at("graph_module").at("graph").at("tensor_values").at(input).at("sizes");
}

std::string expressionOf(const Json& size) {
    return size.contains("as_int") ? size["as_int"].dump() : size.at("as_expr").at("expr_str").get<std::string>();
}

void checkRanges(const Json& program, const Symbols& symbols) {
    for (const auto& [name, value] : symbols) {
        const Json range = program.at("range_constraints").value(name, Json::object());
        const Json low = range.value("min_val", Json()), high = range.value("max_val", Json());
        // PyTorch gives every size a lower bound of 2 while it traces, and does not hold callers to that.
        if (low.is_number() && low > 2 && low > value)
            rejectUsage("a size is {}, but the model was exported for {} or more", value, low.dump());
        if (high.is_number() && high < value)
            rejectUsage("a size is {}, but the model was exported for at most {}", value, high.dump());
    }
}

/// The user's input that a guard refers to. Its name is its path, in lower case and joined by underscores.
const Json* inputAt(const Json& program, const std::vector<std::string>& path) {
    std::string wanted = lowercase(join(path, "_"));
    std::ranges::replace_if(wanted, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
    std::vector<const Json*> inputs;
    for (const Json& spec : program.at("graph_module").at("signature").at("input_specs"))
        if (spec.contains("user_input") || spec.contains("constant_input")) inputs.push_back(&spec.front());
    for (const std::string& name : {wanted, wanted + "_1"})
        for (const Json* input : inputs)
            for (const char* place : {"/arg/as_tensor/name", "/arg/as_sym_int/as_name"})
                if (input->value(Json::json_pointer(place), "") == name) return input;
    const auto position = path.size() == 2 && path[0].ends_with("args") ? parseNumber(path[1]) : std::nullopt;
    const bool isThere = position && *position >= 0 && *position < static_cast<double>(inputs.size());
    return isThere ? inputs[static_cast<size_t>(*position)] : nullptr;
}

std::optional<double> valueOf(const SizeReference& reference, const Json& program, const Symbols& symbols) {
    const Json* input = inputAt(program, reference.path);
    if (!input || !input->contains("arg")) return std::nullopt;
    const Json &graph = program.at("graph_module").at("graph"), &argument = input->at("arg");
    if (argument.contains("as_sym_int"))
        return integerIn(graph.at("sym_int_values")
                             .at(argument["as_sym_int"].at("as_name").get<std::string>())
                             .at("as_expr")
                             .at("hint")
                             .at("as_int"));
    const Json& tensor = graph.at("tensor_values").at(argument.at("as_tensor").at("name").get<std::string>());
    if (reference.property == "storage_offset") return sizeFrom(expressionOf(tensor.at("storage_offset")), symbols);
    return sizeFrom(expressionOf(tensor.at(reference.property + "s").at(reference.axis)), symbols);
}

/// The graph is the path that the model took for its example, so it is only right for sizes that take the same one.
void checkGuards(const Json& program, const Symbols& symbols, const InputShapes& shapes) {
    const std::string given = join(shapes, " and ", [](const auto& entry) {
        return fmt::format("'{}' at {}", entry.first, shapeLabel(entry.second));
    });
    const auto lookUp = [&](const SizeReference& reference) { return valueOf(reference, program, symbols); };
    for (const std::string guard : program.value("guards_code", Json::array())) {
        // One that reads no size still holds as it did for the example.
        if (guard.find(".size()") == std::string::npos && guard.find(".stride()") == std::string::npos) continue;
        const std::optional<bool> holds = guardHolds(guard, lookUp);
        if (holds != true)
            rejectUsage(
                "the model was exported under the guard {}, which {} for {}. Export it with an example of that size",
                guard, holds ? "does not hold" : "Delegraph cannot check", given);
    }

    // Others are left in the graph, to be asserted while it runs.
    const Json& graph = program.at("graph_module").at("graph");
    const Json::json_pointer asserted("/inputs/0/arg/as_sym_bool/as_name"), message("/inputs/1/arg/as_string");
    for (const Json& node : graph.at("nodes")) {
        if (node.at("target") != "torch.ops.aten._assert_scalar.default" || !node.contains(asserted)) continue;
        const Json& condition = graph.at("sym_bool_values").at(node[asserted].get<std::string>());
        if (condition.contains("as_expr") && sizeFrom(expressionOf(condition), symbols) == 0)
            rejectUsage("the model's own guard does not hold for {}: {}", given, node.value(message, ""));
    }
}

Symbols symbolsFor(const Json& program, const InputShapes& shapes) {
    const auto inputs = dynamicInputs(program);
    Symbols symbols;
    for (const std::string& input : inputs)
        for (const Json& size : storedSizesOf(program, input))
            if (size.contains("as_expr"))
                solve(expressionOf(size), integerIn(size["as_expr"].at("hint").at("as_int")), symbols);
    for (const auto& [input, shape] : shapes) {
        if (std::ranges::count(inputs, input) == 0)
            rejectUsage("'{}' is not an input with a dynamic shape; those are {}", input, join(inputs, ", "));
        const Json& sizes = storedSizesOf(program, input);
        if (shape.size() != sizes.size())
            rejectUsage("'{}' has {} axes, and {} has {}", input, sizes.size(), shapeLabel(shape), shape.size());
        for (size_t axis = 0; axis < shape.size(); ++axis) solve(expressionOf(sizes[axis]), shape[axis], symbols);
    }
    for (const auto& [input, shape] : shapes) {
        for (size_t axis = 0; axis < shape.size(); ++axis) {
            const Json& size = storedSizesOf(program, input)[axis];
            if (sizeFrom(expressionOf(size), symbols) == shape[axis]) continue;
            rejectUsage("'{}' cannot be {}: the export {}", input, shapeLabel(shape),
                        size.contains("as_int") ? fmt::format("fixes axis {} at {}", axis, expressionOf(size))
                                                : fmt::format("ties axis {} to another size, or to a multiple", axis));
        }
    }
    checkRanges(program, symbols);
    checkGuards(program, symbols, shapes);
    return symbols;
}

} // namespace

std::vector<std::string> dynamicInputs(const Json& program) {
    std::vector<std::string> names;
    const Json::json_pointer tensorName("/user_input/arg/as_tensor/name");
    for (const Json& spec : program.at("graph_module").at("signature").at("input_specs")) {
        if (!spec.contains(tensorName)) continue;
        const Json& sizes = storedSizesOf(program, spec[tensorName]);
        if (std::any_of(sizes.begin(), sizes.end(), [](const Json& size) { return size.contains("as_expr"); }))
            names.push_back(spec[tensorName]);
    }
    return names;
}

void applyShapes(Json& program, const InputShapes& shapes) {
    const Symbols symbols = symbolsFor(program, shapes);
    for (std::vector<Json*> pending{&program}; !pending.empty();) {
        Json& json = *pending.back();
        pending.pop_back();
        if (json.contains("expr_str") && json.at("hint").contains("as_int")) {
            const auto size = sizeFrom(json["expr_str"].get<std::string>(), symbols);
            json["hint"] = size ? Json{{"as_int", *size}} : Json();
        } else if (json.contains("expr_str") && json.at("hint").contains("as_float")) {
            const auto value = realFrom(json["expr_str"].get<std::string>(), symbols);
            json["hint"] = value ? Json{{"as_float", *value}} : Json();
        } else if (json.is_structured()) {
            for (Json& child : json) pending.push_back(&child);
        }
    }
}

} // namespace dg::pt2
