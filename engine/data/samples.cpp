#include "engine/data/samples.h"
#include "engine/containers/npy.h"
#include "engine/ir/op.h"
#include "engine/kernels/special_values.h"
#include "engine/support/parallel.h"
#include "engine/support/text.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace dg {
namespace {

bool isImage(const Path& file) { return sampleKindOf(file) == SampleKind::Image; }

const Type& imageInputOf(const Graph& graph) {
    if (graph.inputs.size() != 1)
        reject("this is an image, but the model takes {}", counted(graph.inputs.size(), "input"));
    return graph.node(graph.inputs.front()).type();
}

/// Sets are often sorted by class. Steps of the golden ratio leave no stretch out for long.
size_t spreadingStride(size_t count) {
    auto stride = static_cast<size_t>(static_cast<double>(count) / std::numbers::phi);
    while (std::gcd(stride, count) > 1) ++stride;
    return stride;
}

int64_t batchOf(const Graph& graph) {
    const Shape shape = graph.inputs.empty() ? Shape() : graph.node(graph.inputs.front()).type().shape;
    return shape.size() > 1 ? shape.front() : 1;
}

} // namespace

size_t fingerprintOf(const Tensors& inputs) {
    size_t fingerprint = 0;
    for (const Tensor& input : inputs)
        fingerprint = fingerprint * 31 + std::hash<std::string_view>()(asText(input.bytes()));
    return fingerprint;
}

SampleStream::SampleStream(const Model& model, const DataSet& data)
    : m_sampled(model.sampled()), m_graph(m_sampled.graph),
      m_frontEnd(model.frontEnd ? model.frontEnd->start() : nullptr),
      m_isInOrder(model.frontEnd && model.frontEnd->hasState), m_root(data.path),
      m_wantsLabels(data.labels.has_value()), m_leftOut(data.leftOut), m_part(data.part),
      m_decoded(data.decoded.lock()), m_listing(data.path, data.labels), m_preprocessing(data.images) {
    if (data.path.empty()) {
        m_standIn = defaultInputs(model);
        m_listing.files.clear();
        m_listing.labelArray.clear();
    }
    ensure(!data.spread || !data.labels, "labelled samples are read in order");
    // Other batches of the images would mix the two parts.
    if (data.spread && !m_isInOrder && (m_part == SamplePart::All || batchOf(*m_graph) == 1)) {
        const std::vector<Path> sorted = m_listing.files;
        m_stride = spreadingStride(sorted.size());
        for (size_t i = 0; i < sorted.size(); ++i) m_listing.files[i] = sorted[positionOfFile(i)];
    }
    if (!m_listing.labelArray.empty())
        m_labels = within(m_listing.labelArray.string(), [&] {
            const StoredArrays arrays = arraysIn(m_listing.labelArray);
            if (arrays.size() > 1) reject("the file holds {} arrays, and the labels are one", arrays.size());
            return labelsIn(arrays.front());
        });
    const bool normalizes = data.images.contains("mean") || data.images.contains("std");
    const bool takesFloats = !m_graph->inputs.empty() && isFloat(m_graph->node(m_graph->inputs.front()).type().dtype);
    if (!normalizes && takesFloats && std::ranges::any_of(m_listing.files, isImage))
        m_listing.warnings.push_back(
            {Warning::Kind::Data,
             "The images are given to the model as values from 0 to 1. Set the mean and std that its training used."});
}

void SampleStream::addLabels(Sample& sample, int64_t count) {
    if (!m_labels.empty() || !m_listing.labelArray.empty()) {
        if (m_labelsUsed + count > m_labels.size())
            reject("{} has no label: there are only {}", sample.name, m_labels.size());
        for (; count > 0; --count) sample.labels.push_back(m_labels[m_labelsUsed++]);
    } else if (!m_listing.folderLabels.empty()) {
        sample.labels.insert(sample.labels.end(), count, m_listing.folderLabels[m_opened - 1]);
    }
}

std::optional<SampleStream::Pending> SampleStream::listImages() {
    const Type input = within(m_listing.files[m_opened].string(), [&] { return imageInputOf(*m_graph); });
    if (m_listing.labelArray.empty()) m_labels.clear();
    const int64_t batch = std::max<int64_t>(Preprocessing::batchOf(input), 1);
    Pending pending{.sample = {.name = m_listing.files[m_opened].string()},
                    .position = positionOfFile(m_opened) / batch};
    for (int64_t i = 0; i < batch; ++i) {
        if (m_opened == m_listing.files.size()) {
            if (i == std::ssize(m_listing.files))
                reject("{}: there are {}, but the model takes batches of {}", m_root.string(), counted(i, "image"),
                       input.size(0));
            m_listing.warnings.push_back(
                {Warning::Kind::Data, fmt::format("Left out the last {}, short of a batch.", counted(i, "image"))});
            return std::nullopt;
        }
        pending.images.push_back(m_listing.files[m_opened++]);
        addLabels(pending.sample, 1);
    }
    return pending;
}

Tensor SampleStream::batchOfImages(const std::vector<Path>& files) const {
    const Type input = imageInputOf(*m_graph);
    Bytes batch;
    for (const Path& file : files) {
        const Tensor entry =
            within(file.string(), [&] { return m_preprocessing.apply(readImage(readFile(file)), input); });
        batch.insert(batch.end(), entry.bytes().begin(), entry.bytes().end());
    }
    return {input, std::move(batch)};
}

Sample SampleStream::decoded(Pending pending) const {
    Sample& sample = pending.sample;
    if (!pending.images.empty()) {
        const auto decode = [&] { return batchOfImages(pending.images); };
        const std::string files = join(pending.images, "\n", [](const Path& file) { return file.string(); });
        sample.inputs = {m_decoded ? m_decoded->get(files, decode) : decode()};
    }
    if (std::ranges::any_of(sample.inputs, holdsNan)) reject("{} holds NaN", sample.name);
    if (m_frontEnd && !pending.isExample)
        sample.inputs = within(sample.name, [&] { return m_frontEnd(sample.inputs); });
    return std::move(sample);
}

void SampleStream::openArrays(const Path& file) {
    m_arrays.emplace(m_sampled, file);
    m_readOfFile = 0;
    if (!m_listing.labelArray.empty()) return;
    m_labels.clear();
    m_labelsUsed = 0;
    if (!m_wantsLabels || m_arrays->labels().empty()) return;
    // They may be the targets of a regression.
    const auto labels = catchRejection([&] {
        Ints all;
        for (const StoredArray& array : m_arrays->labels()) std::ranges::copy(labelsIn(array), std::back_inserter(all));
        return all;
    });
    const int64_t count = m_arrays->count() * batchOf(*m_graph);
    if (labels && std::ssize(*labels) != count)
        reject("the file holds {} and {}", counted(count, "sample"), counted(labels->size(), "label"));
    if (labels) m_labels = *labels;
    else if (m_opened == 1)
        m_listing.warnings.push_back({Warning::Kind::Data, fmt::format("Not used: {}.", labels.error().what())});
}

SampleStream::Pending SampleStream::readArrays() {
    const std::string file = m_listing.files[m_opened - 1].string();
    Sample sample{within(file, [&] { return m_arrays->next(); }),
                  m_arrays->count() == 1 ? file : fmt::format("{} #{}", file, m_readOfFile)};
    addLabels(sample, batchOf(*m_graph));
    const size_t position = positionOfFile(m_opened - 1) + m_readOfFile;
    if (++m_readOfFile == m_arrays->count()) m_arrays.reset();
    return {.sample = std::move(sample), .position = position};
}

std::optional<SampleStream::Pending> SampleStream::read() {
    while (std::optional<Pending> pending = readAnyPart()) {
        const SamplePart part = pending->position % 3 == 2 ? SamplePart::HeldOut : SamplePart::Kept;
        if (m_part == SamplePart::All || m_part == part) return pending;
    }
    return std::nullopt;
}

std::optional<SampleStream::Pending> SampleStream::readAnyPart() {
    if (m_standIn)
        return Pending{.sample = {*std::exchange(m_standIn, std::nullopt), "the example input"}, .isExample = true};
    if (m_arrays) return readArrays();
    if (m_opened == m_listing.files.size()) {
        if (m_labelsUsed < m_labels.size())
            reject("{}: there are {}, but {}", m_listing.labelArray.string(), counted(m_labels.size(), "label"),
                   counted(m_labelsUsed, "sample"));
        return std::nullopt;
    }
    if (isImage(m_listing.files[m_opened])) return listImages();
    const Path& file = m_listing.files[m_opened++];
    within(file.string(), [&] { openArrays(file); });
    return readArrays();
}

bool SampleStream::isLeftOut(const Sample& sample) const {
    return !m_leftOut.empty() && m_leftOut.contains(fingerprintOf(sample.inputs));
}

std::optional<Sample> SampleStream::next() {
    while (std::optional<Pending> pending = read())
        if (Sample sample = decoded(std::move(*pending)); !isLeftOut(sample)) return sample;
    return std::nullopt;
}

std::vector<Sample> SampleStream::nextFew(const Graph& graph, int perThread) {
    const bool takesOne = m_isInOrder || hasLargeTensors(graph);
    std::vector<Sample> samples;
    while (samples.empty()) {
        std::vector<Pending> few;
        while (std::ssize(few) < (takesOne ? 1 : perThread * threadCount())) {
            std::optional<Pending> pending = read();
            if (!pending) break;
            few.push_back(std::move(*pending));
        }
        if (few.empty()) break;
        samples.resize(few.size());
        parallelFor(std::ssize(few), [&](int64_t i) { samples[i] = decoded(std::move(few[i])); });
        std::erase_if(samples, [&](const Sample& sample) { return isLeftOut(sample); });
    }
    return samples;
}

double SampleStream::progress() const {
    const double unread = m_arrays ? 1 - static_cast<double>(m_readOfFile) / static_cast<double>(m_arrays->count()) : 0;
    return (static_cast<double>(m_opened) - unread) / static_cast<double>(std::max<size_t>(m_listing.files.size(), 1));
}

bool hasLargeTensors(const Graph& graph) {
    constexpr int64_t kLargeTensor = 16 << 20;
    return std::ranges::any_of(graph.nodes, [](const Node& node) {
        const bool isSized = !node.outputs.empty() && isKnown(node.type().shape);
        return !node.is(kConstant) && isSized && node.type().byteCount() > kLargeTensor;
    });
}

size_t stampOfSamples(const Path& path) {
    if (path.empty()) return 0;
    // A path that cannot be listed is rejected when its samples are needed.
    const auto listing = catchRejection([&] { return SampleFiles(path); });
    if (!listing) return 0;
    const auto describe = [](const Path& file) {
        std::error_code ignored;
        return fmt::format("{} {} {}", file.string(), std::filesystem::file_size(file, ignored),
                           std::filesystem::last_write_time(file, ignored).time_since_epoch().count());
    };
    return std::hash<std::string>()(join(listing->files, "\n", describe));
}

SampleStream SampleSource::open(bool spread) const {
    SampleStream stream(
        *model,
        {.path = path, .images = images, .spread = spread, .leftOut = leftOut, .decoded = decoded, .part = part});
    if (stampOfSamples(path) != stamp)
        reject("{}: the samples have changed since the model was compiled. Reload it", path.string());
    return stream;
}

Tensors readInputs(const Model& model, const Path& path, const ImageSettings& images) {
    if (model.frontEnd) return model.frontEnd->start()(readInputs(model.sampled(), path, images));
    return within(path.string(), [&]() -> Tensors {
        if (isImage(path)) {
            const Type& input = imageInputOf(*model.graph);
            if (Preprocessing::batchOf(input) != 1)
                reject("this is one image, but the model takes batches of {}", input.size(0));
            return {Preprocessing(images).apply(readImage(readFile(path)), input).reshaped(input.shape)};
        }
        ArraySamples samples(model, path);
        if (samples.count() != 1)
            reject("the file holds {} samples, and a run takes one. For consecutive calls, give --sequence",
                   samples.count());
        return samples.next();
    });
}

InputShapes shapesIn(const Model& model, const Path& path) {
    if (model.dynamicInputs.empty() || sampleKindOf(path) != SampleKind::Arrays) return {};
    const auto given = within(path.string(), [&] { return arrayShapesIn(*model.graph, model.signature, path); });
    InputShapes shapes;
    for (size_t i = 0; i < given.size(); ++i) {
        const Node& input = model.graph->node(model.graph->inputs[i]);
        const bool differs = std::ssize(given[i]) == input.type().rank() && given[i] != input.type().shape;
        if (differs && std::ranges::count(model.dynamicInputs, input.name) > 0) shapes[input.name] = given[i];
    }
    return shapes;
}

Tensors defaultInputs(const Model& model) {
    if (!model.exampleInputs.empty()) return model.exampleInputs;
    Tensors inputs;
    for (const NodeId input : model.graph->inputs) {
        // Integers may be indices, for which only zero is sure to be valid.
        const Type& type = model.graph->node(input).type();
        inputs.push_back(isFloat(type.dtype) ? Tensor::noise(type, inputs.size()) : Tensor(type));
    }
    return inputs;
}

} // namespace dg
