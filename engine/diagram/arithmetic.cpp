#include "engine/diagram/arithmetic.h"

#include "engine/accuracy/trace.h"
#include "engine/kernels/movement.h"
#include "engine/ops/tflite/codes.h"
#include "engine/ops/tflite/tflite.h"
#include "engine/ops/tosa/tosa.h"
#include "engine/support/text.h"

#include <cmath>

namespace dg {
namespace {

using kernels::Multiplier;
using kernels::Rounding;

/// The operator that multiplies or adds, and the one that gives the codes. In TFLite they are the same.
struct Operators {
    const Graph* body;
    int partition;
    const Node *main, *last;

    bool isTosa() const { return main != last; }
    bool adds() const { return main->is(tfl::kAdd) || main->is(tosa::kAdd); }
};

std::optional<Operators> operatorsOf(const Graph& program, OriginId origin) {
    for (const Node& call : program.nodes) {
        if (!call.is(kDelegate)) continue;
        const Graph& body = *call.attrs.graph("body");
        const auto partition = static_cast<int>(call.attrs.integer("partition"));
        for (const Node& node : body.nodes) {
            if (NodeKey::of(node).origin != origin) continue;
            if (node.is(tfl::kConv) || node.is(tfl::kDepthwiseConv) || node.is(tfl::kAdd))
                return Operators{&body, partition, &node, &node};
            if (!node.is(tosa::kConv) && !node.is(tosa::kDepthwiseConv) && !node.is(tosa::kAdd)) continue;
            if (const Node* user = Uses(body).onlyUser(node.output()); user && user->is(tosa::kRescale))
                return Operators{&body, partition, &node, user};
        }
    }
    return std::nullopt;
}

/// "(12 + 128)" for 12 less a zero point of -128.
std::string difference(int64_t code, int64_t zeroPoint) {
    return zeroPoint == 0 ? std::to_string(code)
                          : fmt::format("({} {} {})", code, zeroPoint < 0 ? "+" : "−", std::abs(zeroPoint));
}

std::string fraction(Multiplier by) { return fmt::format("{} / 2^{}", by.mantissa, by.shift); }

Multiplier multiplierOf(const Node& rescale, int64_t channel) {
    const size_t at = rescale.attrs.flag("per_channel") ? channel : 0;
    return {static_cast<int32_t>(rescale.attrs.ints("multiplier")[at]),
            static_cast<int32_t>(rescale.attrs.ints("shift")[at])};
}

class Working {
public:
    Working(const Operators& operators, const std::map<NodeId, Tensor>& results, std::optional<int64_t> element)
        : m_ops(operators), m_main(*operators.main), m_results(results), m_type(operators.last->type()) {
        const Ints codes = results.at(m_ops.last->id).ints();
        const int64_t count = m_result.count = std::ssize(codes);
        if (element && (*element < 0 || *element >= count))
            rejectUsage("there is no element {}: the result has {}, from 0 on", *element, count);
        const auto usual = std::find_if(codes.begin() + count / 2, codes.end(), [&](int64_t code) {
            return code > lowestOf(m_type.dtype) && code < highestOf(m_type.dtype);
        });
        m_result.element = element.value_or((usual - codes.begin()) % count);
        m_result.simulated = codes[m_result.element];
        int64_t rest = m_result.element;
        for (const int64_t stride : contiguousStrides(m_type.shape)) {
            m_position.push_back(rest / stride);
            rest %= stride;
        }
    }

    WorkedElement take() {
        note("element", "{} of {}, in {}", toString(m_position), shapeLabel(m_type.shape), m_main.shortOpName());
        finish(m_ops.adds() ? sumOfOperands() : sumOfProducts());
        return std::move(m_result);
    }

private:
    template <class... Args> void note(const char* key, fmt::format_string<Args...> format, Args&&... args) {
        m_result.working.rows.emplace_back(key, fmt::format(format, std::forward<Args>(args)...));
    }

    const Tensor& operand(size_t index) const { return m_results.at(m_main.input(index).node); }
    const Quant& quantOf(size_t index) const { return *m_ops.body->type(m_main.input(index)).quant; }
    int64_t channel() const { return m_position.empty() ? 0 : m_position.back(); }
    int64_t broadcastCode(Value value) const {
        return kernels::broadcast(m_results.at(value.node), m_type.shape).ints()[m_result.element];
    }
    int64_t rounded(int64_t value, Multiplier by) const {
        return m_ops.isTosa() ? kernels::rescale<Rounding::Single>(value, by) : tfl::scaled(value, by);
    }

    /// Where the window's tap lies along one axis of the input; it may be in the padding.
    int64_t inputPosition(size_t axis, int64_t tap) const {
        const Attrs& attrs = m_main.attrs;
        if (m_ops.isTosa())
            return m_position[axis + 1] * attrs.ints("stride")[axis] + tap * attrs.ints("dilation")[axis] -
                   attrs.ints("pad")[2 * axis];
        return m_position[axis + 1] * attrs.integer(axis == 0 ? "stride_h" : "stride_w") +
               tap * attrs.integer(axis == 0 ? "dilation_h" : "dilation_w");
    }

    int64_t sumOfProducts() {
        constexpr size_t kShown = 4;
        const bool depthwise = m_main.is(tfl::kDepthwiseConv) || m_main.is(tosa::kDepthwiseConv);
        const Shape &image = operand(0).shape(), &filter = operand(1).shape();
        const size_t heightAxis = m_main.is(tosa::kDepthwiseConv) ? 0 : 1;
        const int64_t width = filter[heightAxis + 1], taps = filter[heightAxis] * width, channels = m_type.shape[3];
        const int64_t depth = depthwise ? 1 : image[3], first = depthwise ? channel() / (channels / image[3]) : 0;
        const int64_t zeroPoint = m_ops.isTosa() ? m_main.attrs.integer("input_zp") : quantOf(0).zeroPoint();
        const int64_t weightZero = m_ops.isTosa() ? m_main.attrs.integer("weight_zp") : 0;
        const Ints codes = operand(0).ints(), weights = operand(1).ints();

        WorkedWindow window{operand(0), m_results.at(m_ops.last->id), m_position, width, zeroPoint};
        int64_t sum = 0;
        std::vector<std::string> shown;
        for (int64_t tap = 0; tap < taps; ++tap) {
            const int64_t y = inputPosition(0, tap / width), x = inputPosition(1, tap % width);
            const bool isPadding = y < 0 || y >= image[1] || x < 0 || x >= image[2];
            const int64_t pixel = (m_position[0] * image[1] + y) * image[2] + x;
            for (int64_t k = 0; k < depth; ++k) {
                const int64_t code = isPadding ? zeroPoint : codes[pixel * image[3] + first + k];
                const int64_t weight =
                    weights[depthwise ? tap * channels + channel() : (channel() * taps + tap) * depth + k];
                const int64_t product = (code - zeroPoint) * (weight - weightZero);
                sum += product;
                window.taps[first + k].push_back(
                    {y, x, isPadding ? std::nullopt : std::optional(code), weight - weightZero, product});
                if (product != 0 && shown.size() < kShown)
                    shown.push_back(fmt::format("{} × {} = {}", difference(code, zeroPoint),
                                                difference(weight, weightZero), product));
            }
        }
        m_result.window = shared(std::move(window));
        shown.push_back(fmt::format("… {} in all", taps * depth));
        note("products", "(input − zero point) × weight\n{}", join(shown, "\n"));
        const int64_t bias = m_main.input(2) ? broadcastCode(m_main.input(2)) : 0;
        note("sum and bias", "{} + {} = {}", sum, bias, sum + bias);
        return sum + bias;
    }

    /// Each operand is first brought to a common step, fine enough to lose nothing.
    int64_t widened(size_t index) {
        const char* key = index == 0 ? "first operand" : "second operand";
        const Node& producer = m_ops.body->producer(m_main.input(index));
        if (m_ops.isTosa() && (!producer.is(tosa::kRescale) || producer.attrs.flag("per_channel"))) {
            note(key, "{}, from {}", broadcastCode(m_main.input(index)), producer.name);
            return broadcastCode(m_main.input(index));
        }
        const int64_t code = broadcastCode(m_ops.isTosa() ? producer.input(0) : m_main.input(index));
        const int64_t zeroPoint = m_ops.isTosa() ? producer.attrs.integer("input_zp") : quantOf(index).zeroPoint();
        const Multiplier by =
            m_ops.isTosa() ? multiplierOf(producer, 0) : Multiplier::forTflite(quantOf(index).scale() / commonScale());
        const int64_t wide = rounded((code - zeroPoint) * (m_ops.isTosa() ? 1 : kernels::kSumHeadroom), by);
        note(key, "{}{} × {} → {}", difference(code, zeroPoint), m_ops.isTosa() ? "" : " × 2^20", fraction(by), wide);
        return wide;
    }

    double commonScale() const { return 2 * std::max(quantOf(0).scale(), quantOf(1).scale()); }

    int64_t sumOfOperands() {
        const int64_t first = widened(0), second = widened(1);
        note("sum", "{} + {} = {}", first, second, first + second);
        return first + second;
    }

    Multiplier outputFactor() {
        if (m_ops.isTosa()) {
            const Multiplier by = multiplierOf(*m_ops.last, channel());
            note("factor", "from the RESCALE: {} = {:.4g}", fraction(by), std::ldexp(by.mantissa, -by.shift));
            return by;
        }
        const double scale = m_type.quant->scale();
        const double step = m_ops.adds() ? commonScale() / kernels::kSumHeadroom
                                         : double{quantOf(0).scale()} * quantOf(1).scale(channel());
        const Multiplier by = Multiplier::forTflite(step / scale);
        note("factor", "the sum's scale over the result's\n{:.4g} / {:.4g} = {:.4g}\nas integers {}", step, scale,
             step / scale, fraction(by));
        return by;
    }

    void finish(int64_t sum) {
        const Multiplier by = outputFactor();
        const int64_t steps = rounded(sum, by);
        note("rescaled", "{} × factor = {:.3f} → {}", sum,
             std::ldexp(static_cast<double>(sum) * by.mantissa, -by.shift), steps);
        const int64_t zeroPoint = m_ops.isTosa() ? m_ops.last->attrs.integer("output_zp") : m_type.quant->zeroPoint();
        const int64_t code = m_result.code =
            std::clamp(steps + zeroPoint, lowestOf(m_type.dtype), highestOf(m_type.dtype));
        note("zero point", "{} + {} = {}{}", steps, zeroPoint, steps + zeroPoint,
             code == steps + zeroPoint ? "" : fmt::format(", which saturates to {}", code));
        if (const QuantPtr& quant = m_type.quant ? m_type.quant : m_ops.last->sourceTensor.quant)
            note("stands for", "{} × {:.4g} = {:.4g}", difference(code, zeroPoint), quant->scale(),
                 quant->scale() * static_cast<double>(code - zeroPoint));
        note("simulated", "{}", m_result.simulated);
    }

    const Operators& m_ops;
    const Node& m_main;
    const std::map<NodeId, Tensor>& m_results;
    const Type& m_type;
    Ints m_position;
    WorkedElement m_result{{"One element, in integers"}};
};

} // namespace

int64_t WorkedWindow::sumOf(int64_t channel) const {
    int64_t sum = 0;
    for (const Tap& tap : taps.at(channel)) sum += tap.product;
    return sum;
}

int64_t WorkedWindow::strongestChannel() const {
    return std::ranges::max_element(taps, {}, [&](const auto& entry) { return std::abs(sumOf(entry.first)); })->first;
}

DetailSection WorkedWindow::rowsOf(int64_t channel) const {
    DetailSection section{fmt::format("Its window, on input channel {}", channel)};
    const auto productText = [&](const Tap& tap) {
        return tap.code ? fmt::format("{} × {}", *tap.code - zeroPoint, tap.weight) : "padding";
    };
    for (std::span rest(taps.at(channel)); !rest.empty(); rest = rest.subspan(kernelWidth))
        section.rows.emplace_back(fmt::format("row {}", rest.front().y),
                                  join(rest.first(kernelWidth), ", ", productText));
    section.rows.emplace_back("sum", std::to_string(sumOf(channel)));
    return section;
}

std::optional<WorkedElement> workElement(const Compilation& compilation, OriginId origin, const Tensors& inputs,
                                         std::optional<int64_t> element, const Job& job) {
    const auto operators = operatorsOf(*compilation.result().graph, origin);
    if (!operators || operators->last->type().count() == 0) return std::nullopt;
    compilation.requireRealRanges();

    std::map<NodeId, Tensor> results{{operators->last->id, {}}};
    for (const Value operand : operators->main->inputs) {
        if (!operand) continue;
        results[operand.node];
        if (const Node& producer = operators->body->producer(operand); producer.is(tosa::kRescale))
            results[producer.input(0).node];
    }
    Trace(compilation.result(), inputs, Trace::Keeps::Outputs, job,
          [&](const Node& node, const Tensors& values, int partition) {
              if (partition == operators->partition && results.contains(node.id)) results[node.id] = values.front();
          });
    return Working(*operators, results, element).take();
}

} // namespace dg
