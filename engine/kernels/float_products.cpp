#include "engine/kernels/float_products.h"

#include "engine/support/error.h"

#include <oneapi/dnnl/dnnl.hpp>

extern "C" void omp_set_num_threads(int); // NOLINT(readability-identifier-naming)

namespace dg::kernels {
namespace {

using dnnl::memory;
using Tag = memory::format_tag;

/// Debian's oneDNN splits sums between OpenMP threads, so its results would vary with their number.
void staySingleThreaded() { omp_set_num_threads(1); }

const dnnl::engine& cpu() {
    static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
    return engine;
}

memory::desc describe(const Shape& shape, Tag tag) { return {shape, memory::data_type::f32, tag}; }

memory wrap(const Tensor& tensor, const Shape& shape, Tag tag) {
    return {describe(shape, tag), cpu(), const_cast<float*>(tensor.values<float>().data())};
}

memory inLayout(memory source, const memory::desc& layout, const dnnl::stream& stream) {
    if (source.get_desc() == layout) return source;
    memory target(layout, cpu());
    dnnl::reorder(source, target).execute(stream, source, target);
    return target;
}

} // namespace

Tensor convolve(const Tensor& input, const Tensor& weight, const Tensor& bias, const Window& window, int64_t groups,
                const Shape& shape) {
    Tensor result(Type{DType::F32, shape});
    if (result.count() == 0) return result;
    staySingleThreaded();
    const Tensor x = input.to(DType::F32), w = weight.to(DType::F32);
    const Tensor b = bias ? bias.to(DType::F32) : Tensor(Type{DType::F32, {shape[1]}});
    Shape filter = w.shape();
    if (groups > 1) {
        filter[0] /= groups;
        filter.insert(filter.begin(), groups);
    }

    const dnnl::convolution_forward::desc problem(
        dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct, describe(x.shape(), Tag::any),
        describe(filter, Tag::any), describe(b.shape(), Tag::x), describe(shape, Tag::any), window.stride,
        {window.dilation[0] - 1, window.dilation[1] - 1}, window.padBefore, window.padAfter);
    const dnnl::convolution_forward::primitive_desc plan(problem, cpu());
    dnnl::stream stream(cpu());
    memory plain = wrap(result, shape, Tag::nchw);
    memory blocked = plan.dst_desc() == plain.get_desc() ? plain : memory(plan.dst_desc(), cpu());
    const Tag filterTag = groups > 1 ? Tag::goihw : Tag::oihw;
    dnnl::convolution_forward(plan).execute(
        stream, {{DNNL_ARG_SRC, inLayout(wrap(x, x.shape(), Tag::nchw), plan.src_desc(), stream)},
                 {DNNL_ARG_WEIGHTS, inLayout(wrap(w, filter, filterTag), plan.weights_desc(), stream)},
                 {DNNL_ARG_BIAS, wrap(b, b.shape(), Tag::x)},
                 {DNNL_ARG_DST, blocked}});
    if (blocked != plain) dnnl::reorder(blocked, plain).execute(stream, blocked, plain);
    stream.wait();
    return result;
}

Tensor multiplyMatrices(const Tensor& first, const Tensor& second, bool transposed) {
    const Tensor a = first.to(DType::F32), b = second.to(DType::F32);
    const int64_t m = a.type().size(-2), k = a.type().size(-1), n = b.type().size(transposed ? -2 : -1);
    Shape shape = a.shape();
    shape.back() = n;
    Tensor result(Type{DType::F32, shape});
    if (result.count() == 0 || k == 0) return result;

    staySingleThreaded();
    for (int64_t batch = 0; batch < result.count() / (m * n); ++batch) {
        const auto status = dnnl::sgemm('N', transposed ? 'T' : 'N', m, n, k, 1, &a.values<float>()[batch * m * k], k,
                                        &b.values<float>()[batch * k * n], transposed ? k : n, 0,
                                        &result.edit<float>()[batch * m * n], n);
        ensure(status == dnnl::status::success, "oneDNN multiplies matrices of checked shapes");
    }
    return result;
}

} // namespace dg::kernels
