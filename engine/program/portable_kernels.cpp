#include "engine/program/portable_kernels.h"
#include "engine/ir/text_form.h"
#include "engine/support/text.h"

#include <algorithm>
#include <fmt/format.h>

namespace dg::pte {
namespace {

/// Kernels that take the same arguments. `x.out` runs `x.default` and `x.y_out` runs `x.y`, unless the name ends in
/// `>overload`. An argument may end in `.` (a real), `[]` (integers), `[.]` (reals), `*` (tensors), `?*` (tensors or
/// None) or `#` (a constant operand, passed as a number) or `@` (a scratch buffer), and then in `=fallback`.
struct Family {
    const char *kernels, *arguments;
};

constexpr Family kAten[] = {
    {"abs.out acos.out acosh.out alias_copy.out asin.out asinh.out atan.out atanh.out bitwise_not.out ceil.out cos.out "
     "cosh.out detach_copy.out erf.out exp.out expm1.out floor.out isinf.out isnan.out lift_fresh_copy.out log.out "
     "log10.out log1p.out log2.out logical_not.out neg.out reciprocal.out relu.out round.out rsqrt.out sigmoid.out "
     "sign.out sin.out sinh.out sqrt.out t_copy.out tan.out tanh.out trunc.out any.all_out>default "
     "max.unary_out>default min.unary_out>default",
     "self"},
    {"atan2.out bitwise_and.Tensor_out bitwise_or.Tensor_out bitwise_xor.Tensor_out div.out>Tensor eq.Tensor_out "
     "floor_divide.out fmod.Tensor_out ge.Tensor_out gt.Tensor_out le.Tensor_out logical_and.out logical_or.out "
     "logical_xor.out lt.Tensor_out maximum.out minimum.out mul.out>Tensor ne.Tensor_out remainder.Tensor_out "
     "bitwise_left_shift.Tensor_out bitwise_right_shift.Tensor_out "
     "bitwise_left_shift.Tensor_Scalar_out bitwise_right_shift.Tensor_Scalar_out "
     "bitwise_and.Scalar_out bitwise_or.Scalar_out bitwise_xor.Scalar_out div.Scalar_out eq.Scalar_out fmod.Scalar_out "
     "ge.Scalar_out gt.Scalar_out le.Scalar_out lt.Scalar_out mul.Scalar_out ne.Scalar_out remainder.Scalar_out",
     "self other"},
    {"add.out>Tensor sub.out>Tensor add.Scalar_out sub.Scalar_out rsub.Scalar_out", "self other alpha"},
    {"div.out_mode>Tensor_mode div.Scalar_mode_out", "self other rounding_mode"},
    {"pow.Tensor_Scalar_out pow.Tensor_Tensor_out pow.Scalar_out", "self exponent"},
    {"where.self_out", "condition self other"},
    {"masked_fill.Scalar_out", "self mask value"},
    {"fill.Scalar_out fill.Tensor_out", "self value"},

    {"clamp.out clamp.Tensor_out", "self min max"},
    {"hardtanh.out", "self min_val max_val"},
    {"elu.out", "self alpha scale input_scale"},
    {"gelu.out", "self approximate"},
    {"leaky_relu.out", "self negative_slope"},
    {"logit.out", "self eps."},
    {"_softmax.out _log_softmax.out", "self dim half_to_float"},
    {"_native_batch_norm_legit_no_training.out", "input weight bias running_mean running_var momentum. eps."},
    {"_native_batch_norm_legit.no_stats_out", "input weight bias training momentum. eps."},
    {"native_layer_norm.out", "input normalized_shape[] weight bias eps."},
    {"native_group_norm.out", "input weight bias N C HxW group eps."},

    {"convolution.out", "input weight bias stride[] padding[] dilation[] transposed output_padding[] groups"},
    {"addmm.out", "self mat1 mat2 beta alpha"},
    {"bmm.out mm.out", "self mat2"},
    {"linear.out", "input weight bias"},
    {"avg_pool2d.out", "self kernel_size[] stride[] padding[] ceil_mode count_include_pad divisor_override"},
    {"max_pool2d_with_indices.out", "self kernel_size[] stride[] padding[] dilation[] ceil_mode"},
    {"_adaptive_avg_pool2d.out", "self output_size[]"},
    {"upsample_nearest2d.vec_out", "input output_size[] scale_factors[.]"},
    {"upsample_bilinear2d.vec_out", "input output_size[] align_corners scale_factors[.]"},
    {"grid_sampler_2d.out", "input grid interpolation_mode padding_mode align_corners"},

    {"amax.out amin.out any.dims_out", "self dim[] keepdim"},
    {"argmax.out argmin.out any.out>dim max.dim_max>dim min.dim_min>dim", "self dim keepdim"},
    {"mean.out>dim sum.IntList_out>dim_IntList", "self dim[] keepdim dtype"},
    {"mean.dtype_out>default prod.out", "self dtype"},
    {"prod.int_out>dim_int", "self dim keepdim dtype"},
    {"var.correction_out var_mean.correction_out", "self dim[] correction keepdim"},
    {"var.out>dim", "self dim[] unbiased keepdim"},
    {"cumsum.out", "self dim dtype"},
    {"topk.values>default", "self k dim largest sorted"},

    {"_to_copy.out", "self non_blocking=false memory_format"},
    {"clone.out", "self memory_format"},
    {"copy.out copy_>default", "self src non_blocking=false"},
    {"view_copy.out", "self size[]"},
    {"expand_copy.out", "self size[] implicit"},
    {"as_strided_copy.out", "self size[] stride[] storage_offset"},
    {"permute_copy.out flip.out", "self dims[]"},
    {"transpose_copy.int_out", "self dim0 dim1"},
    {"glu.out squeeze_copy.dim_out squeeze_copy.dims_out unsqueeze_copy.out unbind_copy.int_out", "self dim"},
    {"cat.out stack.out", "tensors* dim"},
    {"slice_copy.Tensor_out", "self dim start end step"},
    {"narrow_copy.out", "self dim start length"},
    {"select_copy.int_out", "self dim index"},
    {"split_copy.Tensor_out", "self split_size dim"},
    {"split_with_sizes_copy.out", "self split_sizes[] dim"},
    {"constant_pad_nd.out", "self pad[] value"},
    {"reflection_pad1d.out reflection_pad2d.out reflection_pad3d.out replication_pad1d.out replication_pad2d.out "
     "replication_pad3d.out",
     "self padding[]"},
    {"repeat.out", "self repeats[]"},
    {"roll.out", "self shifts[] dims[]"},
    {"tril.out", "self diagonal"},
    {"diagonal_copy.out", "self offset dim1 dim2"},
    {"unfold_copy.out", "self dimension size step"},
    {"pixel_shuffle.out", "self upscale_factor"},
    {"pixel_unshuffle.out", "self downscale_factor"},

    {"embedding.out", "weight indices padding_idx scale_grad_by_freq sparse"},
    {"gather.out", "self dim index sparse_grad"},
    {"index.Tensor_out", "self indices?*"},
    {"index_put.out index_put_>default", "self indices?* values accumulate"},
    {"index_select.out", "self dim index"},
    {"scatter.src_out scatter_add.out", "self dim index src"},
    {"scatter.value_out", "self dim index value#"},
    {"select_scatter.out", "self src dim index"},
    {"slice_scatter.out", "self src dim start end step"},

    {"arange.out", "end"},
    {"arange.start_out>start_step", "start end step"},
    {"full.out", "size[] fill_value"},
    {"full_like.out", "self fill_value memory_format"},
    {"ones.out zeros.out", "size[]"},
    {"scalar_tensor.out", "s"},
};

constexpr Family kQuantized[] = {
    {"quantize_per_tensor.out", "input scale. zero_point quant_min quant_max dtype"},
    {"dequantize_per_tensor.out", "input scale. zero_point quant_min quant_max dtype out_dtype"},
    {"quantize_per_channel.out", "input scales zero_points axis quant_min quant_max dtype"},
    {"dequantize_per_channel.out", "input scales zero_points axis quant_min quant_max dtype out_dtype"},
};

constexpr Family kCortexM[] = {
    {"quantized_conv2d.out",
     "input weight bias stride[] padding[] dilation[] input_offset output_offset requantize_multipliers "
     "requantize_shifts activation_min activation_max scratch@"},
    {"quantized_depthwise_conv2d.out",
     "input weight bias stride[] padding[] dilation[] depth_multiplier input_offset output_offset "
     "requantize_multipliers requantize_shifts activation_min activation_max scratch@"},
    {"quantized_transpose_conv2d.out",
     "input weight bias stride[] padding[] output_padding[] dilation[] input_offset output_offset "
     "requantize_multipliers requantize_shifts activation_min activation_max scratch@ output_scratch@"},
    {"quantized_linear.out", "input weights bias kernel_sum input_offset filter_offset output_offset "
                             "requantize_multipliers[] requantize_shifts[] activation_max activation_min"},
    {"quantized_batch_matmul.out",
     "lhs lhs_zero_point rhs_transposed rhs_zero_point output_zero_point output_multiplier output_shift scratch@"},
    {"quantized_avg_pool2d.out",
     "input kernel_size[] stride[] padding[] ceil_mode zero_point multiplier shift scratch@"},
    {"quantized_max_pool2d.out", "input kernel_size[] stride[] padding[] dilation[] ceil_mode input_zero_point "
                                 "output_zero_point activation_min activation_max"},
    {"quantized_add.out",
     "self self_zero_point self_multiplier self_shift other other_zero_point other_multiplier other_shift "
     "output_zero_point output_multiplier output_shift activation_min activation_max"},
    {"quantized_mul.out",
     "self self_zero_point other other_zero_point output_zero_point output_multiplier output_shift"},
    {"quantized_div.out", "self self_zero_point other other_zero_point output_zero_point output_scale."},
    {"quantized_activation.out", "input lut"},
    {"softmax.out", "input dim input_zero_point output_zero_point input_multiplier input_shift diff_min"},
    {"pad.out", "input pre_pad[] post_pad[] pad_value"},
};

Kernel::Argument argumentOf(std::string_view word) {
    using enum Kernel::Argument::Kind;
    constexpr std::pair<std::string_view, Kernel::Argument::Kind> kMarks[] = {
        {"[.]", Reals}, {"[]", Ints},  {"?*", OptionalTensors}, {"*", Tensors},
        {".", Real},    {"#", Number}, {"@", Scratch},          {"", Plain}};
    const std::string_view marked = word.substr(0, word.find('='));
    const auto* mark = std::ranges::find_if(kMarks, [&](const auto& each) { return marked.ends_with(each.first); });
    return {std::string(marked.substr(0, marked.size() - mark->first.size())), mark->second,
            marked == word ? AttrValue() : parseAttrValue(word.substr(marked.size() + 1))};
}

Kernel kernelOf(std::string_view library, const std::string& word, const char* arguments) {
    const std::vector<std::string> parts = split(word, '>'), names = split(parts[0], '.');
    std::string overload = parts.back();
    if (parts.size() == 1) overload = names[1] == "out" ? "default" : names[1].substr(0, names[1].rfind("_out"));
    Kernel kernel{fmt::format("{}::{}", library, parts[0]), fmt::format("{}.{}.{}", library, names[0], overload)};
    for (const std::string& argument : split(arguments, ' ')) kernel.arguments.push_back(argumentOf(argument));
    return kernel;
}

const Kernel* find(std::string Kernel::* key, std::string_view wanted) {
    static const std::vector<Kernel> kernels = [] {
        std::vector<Kernel> all;
        for (const auto& [library, families] : {std::pair("aten", std::span<const Family>(kAten)),
                                                {"quantized_decomposed", kQuantized},
                                                {"cortex_m", kCortexM}})
            for (const Family& family : families)
                for (const std::string& word : split(family.kernels, ' '))
                    all.push_back(kernelOf(library, word, family.arguments));
        // Other names for ops above. The order of axes in memory does not change their values.
        const Kernel::Argument self{"self"}, idle{"memory_format"};
        all.push_back({"dim_order_ops::_to_dim_order_copy.out", "aten._to_copy.default", {self, idle, idle}});
        all.push_back({"dim_order_ops::_clone_dim_order.out", "aten.clone.default", {self, idle, idle}});
        for (const char* name : {"quantize_per_tensor", "dequantize_per_tensor"}) {
            Kernel kernel = kernelOf("quantized_decomposed", fmt::format("{}.out", name), kQuantized[0].arguments);
            kernel.name = fmt::format("cortex_m::{}.out", name);
            all.push_back(kernel);
        }
        all.push_back({"cortex_m::transpose.out", "aten.permute_copy.default", {self, argumentOf("dims[]")}});
        all.push_back({"cortex_m::minimum.out", "aten.minimum.default", {self, {"other"}}});
        all.push_back({"cortex_m::maximum.out", "aten.maximum.default", {self, {"other"}}});
        all.push_back({"executorch_prim::et_view.default", "aten.view_copy.default", {self, {"size"}}});
        return all;
    }();
    const auto found = std::ranges::find(kernels, wanted, key);
    return found == kernels.end() ? nullptr : &*found;
}

} // namespace

const Kernel* kernelNamed(std::string_view name) { return find(&Kernel::name, name); }
const Kernel* kernelFor(std::string_view op) { return find(&Kernel::op, op); }

} // namespace dg::pte
