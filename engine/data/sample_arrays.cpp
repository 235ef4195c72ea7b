#include "engine/data/sample_arrays.h"
#include "engine/containers/npy.h"
#include "engine/data/audio.h"
#include "engine/data/sample_files.h"
#include "engine/kernels/movement.h"
#include "engine/ops/edge/edge.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace dg {
namespace {

// Which array is which

constexpr std::string_view kLabelNames[] = {"y", "label", "labels", "target", "targets"};

/// As in a list from torch.save, or from numpy.savez without keywords.
bool isUnnamed(const StoredArray& array) { return array.name.empty() || array.name.starts_with("arr_"); }

/// One for each sample, if the file is a list of dicts or a dict of lists.
StoredArrays named(const StoredArrays& arrays, const std::string& name) {
    StoredArrays found;
    std::ranges::copy_if(arrays, std::back_inserter(found),
                         [&](const StoredArray& array) { return array.name == name; });
    return found;
}

/// Each once, in the file's order.
std::vector<std::string> namesIn(const StoredArrays& arrays) {
    std::vector<std::string> names;
    std::set<std::string> seen;
    for (const StoredArray& array : arrays)
        if (seen.insert(array.name).second) names.push_back(array.name);
    return names;
}

/// The graph holds the value that such an argument had at the export, so any other would be ignored.
void takeFixedArguments(const Signature& signature, StoredArrays& arrays) {
    for (const ModelArgument& argument : signature) {
        const bool isNumber = argument.fixed && (std::holds_alternative<int64_t>(*argument.fixed) ||
                                                 std::holds_alternative<double>(*argument.fixed) ||
                                                 std::holds_alternative<bool>(*argument.fixed));
        if (!isNumber || argument.name.empty()) continue;
        const double exported = Attrs{{"value", *argument.fixed}}.number("value");
        for (const StoredArray& array : named(arrays, argument.name))
            for (const double given : array.read().doubles())
                if (static_cast<float>(given) != static_cast<float>(exported))
                    reject("'{}' is {:g}, but the model was exported for {:g} alone", argument.name, given, exported);
        std::erase_if(arrays, [&](const StoredArray& array) { return array.name == argument.name; });
    }
}

StoredArrays takeLabels(const Graph& graph, StoredArrays& arrays) {
    if (arrays.size() <= graph.inputs.size()) return {};
    const auto found = std::ranges::find_if(arrays, [&](const StoredArray& array) {
        if (std::ranges::any_of(graph.inputs, [&](NodeId input) { return graph.node(input).name == array.name; }))
            return false;
        const bool endsPair = &array == &arrays.back() && arrays.size() == graph.inputs.size() + 1 &&
                              isUnnamed(array) && array.type.rank() <= 1 && !isFloat(array.type.dtype) &&
                              array.type != arrays.front().type;
        return endsPair || std::ranges::count(kLabelNames, lowercase(array.name)) > 0;
    });
    if (found == arrays.end()) return {};
    const StoredArray first = *found;
    if (isUnnamed(first)) {
        arrays.pop_back();
        return {first};
    }
    if (namesIn(arrays).size() <= graph.inputs.size()) return {};
    StoredArrays labels = named(arrays, first.name);
    std::erase_if(arrays, [&](const StoredArray& array) { return array.name == first.name; });
    return labels;
}

/// `keys` has the name of the arrays for each input.
std::vector<StoredArrays> groupsByName(const StoredArrays& arrays, const std::vector<std::string>& keys) {
    std::vector<StoredArrays> groups(keys.empty() ? 1 : named(arrays, keys.front()).size());
    for (const std::string& key : keys) {
        const StoredArrays samples = named(arrays, key);
        if (samples.size() != groups.size())
            reject("the file holds {} for '{}', and {} for '{}'", counted(groups.size(), "array"), keys.front(),
                   samples.size(), key);
        for (size_t i = 0; i < samples.size(); ++i) groups[i].push_back(samples[i]);
    }
    return groups;
}

std::vector<StoredArrays> groupsFor(const Graph& graph, const StoredArrays& arrays) {
    std::vector<std::string> inputs;
    for (const NodeId input : graph.inputs) inputs.push_back(graph.node(input).name);
    const std::vector<std::string> keys = namesIn(arrays);
    size_t known = 0;
    bool misplaced = false;
    for (size_t i = 0; i < inputs.size(); ++i) {
        const auto found = std::ranges::find(keys, inputs[i]);
        if (found == keys.end()) continue;
        ++known;
        misplaced |= found - keys.begin() != static_cast<ptrdiff_t>(i);
    }
    if (known == inputs.size()) return groupsByName(arrays, inputs);
    if (keys.size() == inputs.size() && !misplaced) return groupsByName(arrays, keys);

    const bool isList =
        arrays.size() % inputs.size() == 0 && (keys.size() == 1 || std::ranges::all_of(arrays, isUnnamed));
    if (!isList || arrays.empty() || misplaced)
        reject("the file holds {} ({}), but the model takes {} ({})", counted(arrays.size(), "array"),
               join(std::span(arrays).first(std::min<size_t>(arrays.size(), 12)), ", ",
                    [](const StoredArray& array) { return array.name.empty() ? "unnamed" : array.name; }),
               counted(inputs.size(), "input"), join(inputs, ", "));
    std::vector<StoredArrays> groups;
    for (size_t i = 0; i < arrays.size(); ++i)
        (i % inputs.size() == 0 ? groups.emplace_back() : groups.back()).push_back(arrays[i]);
    return groups;
}

/// A raw file has no header, so only its size can be checked. A sample is each input's bytes in turn.
StoredArrays rawArrays(const Graph& graph, const Path& file) {
    int64_t bytes = 0, elements = 0;
    for (const NodeId input : graph.inputs) {
        bytes += graph.node(input).type().byteCount();
        elements += graph.node(input).type().count();
    }
    const int64_t size = fileSize(file);
    if (size == 0 || bytes == 0 || size % bytes != 0)
        reject("the file holds {} bytes, but a sample takes {} ({}){}", size, bytes,
               join(graph.inputs, ", ", [&](NodeId input) { return typeLabel(graph.node(input).type()); }),
               size > 0 && elements > 0 && size % elements == 0 ? ". It looks like a narrower type; convert it" : "");
    StoredArrays arrays;
    for (int64_t before = 0; const NodeId input : graph.inputs) {
        Type type = graph.node(input).type();
        const int64_t own = type.byteCount();
        type.shape.insert(type.shape.begin(), size / bytes);
        const auto open = [=]() -> ByteStream {
            return [=, whole = streamOf(file)](size_t) {
                const Bytes sample = whole(bytes);
                return Bytes(sample.begin() + before, sample.begin() + before + own);
            };
        };
        arrays.push_back({graph.node(input).name, type, open});
        before += own;
    }
    return arrays;
}

StoredArrays storedIn(const Path& file, const Model& model) {
    if (sampleKindOf(file) == SampleKind::Audio) return framesIn(file, model);
    return sampleKindOf(file) == SampleKind::Raw ? rawArrays(*model.graph, file) : arraysIn(file);
}

// Shapes and types

Shape tailOf(const Shape& shape) { return {shape.begin() + (shape.empty() ? 0 : 1), shape.end()}; }

bool holdsSamplesOf(const Shape& given, const Shape& wanted) {
    if (given == wanted || (!given.empty() && tailOf(given) == wanted)) return true;
    if (wanted.empty() || wanted[0] == 0) return false;
    return (wanted[0] == 1 && given == tailOf(wanted)) ||
           (given.size() == wanted.size() && tailOf(given) == tailOf(wanted) && given[0] % wanted[0] == 0);
}

std::string likelyCause(const Shape& given, const Shape& wanted) {
    const bool isImage = wanted.size() == 4;
    if (isImage && holdsSamplesOf(given, kernels::reordered(wanted, kernels::kToChannelsLast)))
        return ". It looks channels-last (NHWC); transpose it to NCHW";
    if (isImage && holdsSamplesOf(given, kernels::reordered(wanted, kernels::kToChannelsFirst)))
        return ". It looks channels-first (NCHW); transpose it to NHWC";
    if (given.size() == wanted.size() && tailOf(given) == tailOf(wanted))
        return ". Its samples do not fill whole batches";
    if (isImage && given.size() >= 3 && given.end()[-3] == wanted[1]) return ". Its images have another size";
    if (isImage && given.size() == 4 && given[2] == wanted[2] && given[3] == wanted[3])
        return ". Its images have another number of channels";
    const int64_t each = elementCount(wanted);
    return each > 0 && elementCount(given) % each == 0 ? ". An axis may be missing, flattened or out of order" : "";
}

int64_t samplesIn(const StoredArrays& group, const Graph& graph) {
    std::optional<int64_t> samples;
    for (size_t i = 0; i < group.size(); ++i) {
        const Node& input = graph.node(graph.inputs[i]);
        const Type &given = group[i].type, &wanted = input.type();
        if (!holdsSamplesOf(given.shape, wanted.shape))
            reject("the array for '{}' is {}, but the model takes {}{}", input.name, shapeLabel(given.shape),
                   shapeLabel(wanted.shape), likelyCause(given.shape, wanted.shape));
        if (isFloat(wanted.dtype) && !isFloat(given.dtype))
            reject("the array for '{}' is {}, but the model takes {}. Scale and convert it as the model's training did",
                   input.name, toString(given.dtype), toString(wanted.dtype));
        const int64_t count = wanted.count() == 0 ? 1 : given.count() / wanted.count();
        if (count == 0) reject("the array for '{}' holds no samples", input.name);
        if (count == 1 && edge::isCarried(graph, input.id)) continue;
        if (samples && count != samples)
            reject("the arrays hold different numbers of samples: {} and {}", *samples, count);
        samples = count;
    }
    return samples.value_or(1);
}

Tensor converted(const Tensor& array, const Node& input) {
    const DType wanted = input.type().dtype;
    Tensor result = array.to(wanted);
    if (!isFloat(wanted) && result.to(array.dtype()) != array)
        reject("the array for '{}' is {}, with values that {} cannot hold", input.name, toString(array.dtype()),
               toString(wanted));
    return result;
}

} // namespace

ArraySamples::ArraySamples(const Model& model, const Path& file) : m_graph(model.graph) {
    StoredArrays arrays = storedIn(file, model);
    takeFixedArguments(model.signature, arrays);
    m_labels = takeLabels(*m_graph, arrays);
    m_groups = groupsFor(*m_graph, arrays);
    for (const StoredArrays& group : m_groups) m_count += samplesIn(group, *m_graph);
}

void ArraySamples::openNextGroup() {
    const StoredArrays& group = m_groups.at(m_opened++);
    m_leftInGroup = samplesIn(group, *m_graph);
    m_streams.clear();
    m_repeated = Tensors(group.size());
    for (const StoredArray& array : group) m_streams.push_back(array.open());
}

Tensors ArraySamples::next() {
    if (m_leftInGroup == 0) openNextGroup();
    --m_leftInGroup;
    Tensors sample;
    for (size_t i = 0; i < m_streams.size(); ++i) {
        const Node& input = m_graph->node(m_graph->inputs[i]);
        const Type& whole = m_groups[m_opened - 1][i].type;
        const Type stored{whole.dtype, input.type().shape};
        sample.push_back(m_repeated[i] ? m_repeated[i] : converted({stored, m_streams[i](stored.byteCount())}, input));
        if (whole.count() == stored.count()) m_repeated[i] = sample.back();
    }
    return sample;
}

std::vector<Shape> arrayShapesIn(const Graph& graph, const Signature& signature, const Path& file) {
    StoredArrays arrays = arraysIn(file);
    takeFixedArguments(signature, arrays);
    takeLabels(graph, arrays);
    const auto groups = groupsFor(graph, arrays);
    std::vector<Shape> shapes;
    for (const StoredArray& array : groups.front()) shapes.push_back(array.type.shape);
    return shapes;
}

Ints labelsIn(const StoredArray& array) {
    const Floats values = array.read().doubles();
    const int64_t width = array.type.rank() == 2 ? array.type.size(1) : 1;
    Ints labels;
    for (auto row = values.begin(); row != values.end(); row += width) {
        const bool fits = width == 1
                              ? *row >= 0 && *row <= INT32_MAX && *row == std::floor(*row)
                              : std::count(row, row + width, 1) == 1 && std::count(row, row + width, 0) == width - 1;
        if (array.type.rank() > 2 || !fits)
            reject("labels must be class numbers or one-hot rows, and entry {} of the {} array is neither",
                   labels.size(), typeLabel(array.type));
        labels.push_back(width == 1 ? static_cast<int64_t>(*row) : std::max_element(row, row + width) - row);
    }
    return labels;
}

} // namespace dg
