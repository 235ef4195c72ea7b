"""The calls that the sweep draws from. Each is Python, over operands whose letters say what they may be.

a, b, c    tensors of any type; `b` and `c` may also have no axes, or be broadcast
x, y, z    the same, but of one float type
s, t       Python numbers: bools, integers or reals
m          a mask
"""

UNARY = """abs neg relu sigmoid tanh exp log sqrt rsqrt reciprocal erf erfc sin cos tan asin acos atan sinh cosh asinh
acosh atanh exp2 expm1 log1p log2 log10 floor ceil trunc round sign square isnan isinf isfinite logical_not bitwise_not
nan_to_num logit"""
ACTIVATIONS = "gelu silu mish hardswish hardsigmoid softplus elu selu celu relu6 logsigmoid hardshrink softshrink"
BINARY = """add sub mul div true_divide floor_divide remainder fmod pow maximum minimum atan2 eq ne lt le gt ge
logical_and logical_or logical_xor bitwise_and bitwise_or bitwise_xor"""
IN_PLACE = "add sub mul div floor_divide remainder fmod pow"
OPERATORS = "+ - * / // % ** == != < <= > >="
REDUCTIONS = "sum mean amax amin argmax argmin any all var std logsumexp cumsum softmax log_softmax"

ELEMENTWISE = [
    *(f"torch.{name}(a)" for name in UNARY.split()),
    *(f"F.{name}(x)" for name in ACTIVATIONS.split()),
    *(f"torch.{name}(a, b)" for name in BINARY.split()),
    *(f"a {operator} s" for operator in [*OPERATORS.split(), "&", "|"]),
    *(f"s {operator} a" for operator in ("-", "/", "**")),
    *(f"a.clone().{name}_({other})" for name in IN_PLACE.split() for other in "bs"),
    *(f"torch.div(a, {other}, rounding_mode={mode!r})" for mode in (None, "floor", "trunc") for other in "bs"),
    *(f"a.to(torch.{name})" for name in ("bool", "float16", "float32", "float64")),
    "torch.fmod(a, s)",
    "torch.add(a, b, alpha=s)",
    "torch.sub(a, b, alpha=s)",
    "a.clamp(s, t)",
    "a.clamp(min=s)",
    "a.clamp_max(s)",
    "a.clamp(b, c)",
    "F.hardtanh(a, -2, 3)",
    "F.leaky_relu(x, 0.2)",
    "F.gelu(x, approximate='tanh')",
    "F.prelu(x, y.flatten()[:1])",
    "F.threshold(a, s, t)",
    "F.glu(x)",
    "torch.where(m, a, b)",
    "torch.where(m, a, s)",
    "torch.where(m, s, t)",
    "a.masked_fill(m, s)",
    "torch.lerp(x, y, 0.3)",
    "torch.lerp(x, y, z)",
    "torch.addcmul(a, b, c, value=2)",
    "torch.addcdiv(x, y, z, value=0.5)",
    "torch.full_like(a, s)",
    "a.clone().fill_(s)",
    "a.clone().copy_(b)",
]

# PyTorch's narrow kernels for these have errors of their own: rounding noise for a constant row, or an overflow on the
# way to a result that fits. Its float64 kernels judge them.
JUDGED_IN_FLOAT64 = [
    "F.group_norm(x, 2)",
    "F.instance_norm(x)",
    "torch.prod(a, -1)",
    "torch.prod(a, 1)",
    "torch._weight_norm(x, x[:1, :, :1], -2)",
]

STATISTICS = [
    *(f"torch.{name}(a, {axis})" for name in REDUCTIONS.split() for axis in (1, -1)),
    *(f"a.{name}()" for name in ("sum", "mean", "max", "min", "var")),
    *(f"torch.{name}(a, -1, dtype=torch.float32)" for name in ("sum", "mean", "cumsum", "softmax", "log_softmax")),
    *(f"torch.linalg.vector_norm(x, {order}, -1)" for order in (1, 2, "math.inf")),
    "a.max(-1).values",
    "a.topk(2).values",
    "x.var(-1, correction=0, keepdim=True)",
    "F.layer_norm(x, [8])",
    "F.rms_norm(x, [8])",
    *JUDGED_IN_FLOAT64,
    "F.normalize(x, dim=-1)",
    "F.cosine_similarity(x, y.expand(8) if y.dim() == 0 else y, -1)",
    "F.cosine_similarity(x, x[..., :1].flip(0), -1)",
    "F.cosine_similarity(x, x[0, 0], 1)",
    "torch._weight_norm(x, x[:, :1, :1].contiguous(), 0)",
    "torch._weight_norm(x, x[0, 0, 0], -1)",
]

PRODUCTS = [
    "x @ x.mT",
    "F.linear(x, x[0], x[1, :, 0])",
    "torch.addmm(x[1, :, :4], x[0], x[0].T, beta=0)",
    "torch.addmm(x[1, :, :4], x[0], x[0].T, beta=0.5, alpha=2)",
    "torch.baddbmm(x[..., :4], x, x.mT, beta=0)",
    "torch.einsum('bij,bkj->bik', x, x)",
    "torch.outer(a[0, 0], b.flatten())",
]

# Special values stay out of these: PyTorch's own result for them depends on the kernel that it picks.
WINDOWS = [
    "F.scaled_dot_product_attention(x, x, x, m[..., :4] & m[..., 4:])",
    "F.scaled_dot_product_attention(x, x, x, torch.where(m[..., :4] & m[..., 4:], 0, -math.inf).to(x.dtype))",
    "F.scaled_dot_product_attention(x, x, x, is_causal=True)",
    "F.conv1d(x[0], x[:, :, :3])",
    "F.conv1d(x[0], x[:, :, :4], padding='same')",
    "F.conv2d(x, x.view(2, 2, 4, 4)[..., :2, :3], padding='same')",
    "F.conv3d(x[None], x.view(2, 1, 2, 4, 4)[..., :2, :2])",
    "F.conv_transpose1d(x[0], x.view(4, 2, 8)[..., :3], stride=2)",
    "F.conv_transpose2d(x, x.view(2, 2, 4, 4)[..., :2, :2], stride=2)",
    "F.max_pool1d(x[0], 3, 2)",
    "F.avg_pool1d(x[0], 3, 2, 1)",
    "F.adaptive_avg_pool1d(x[0], 4)",
    "F.avg_pool2d(x, 3, 2, 1, ceil_mode=True, count_include_pad=False)",
    "F.max_pool2d(x, 2)",
    *(
        f"F.interpolate(x[None].repeat(1, 1, {copies}, {copies}), {size}, mode={mode!r})"
        for mode in ("nearest", "bilinear")
        for copies in (1, 10)
        for size in ("scale_factor=2.01", "scale_factor=1.01", "scale_factor=0.7", "(14, 82)")
    ),
    "F.interpolate(x.repeat(1, 1, 5), scale_factor=2.02)",
]

MOVEMENT = [
    "a.roll(3)",
    "a.roll((1, -2), (0, 2))",
    "torch.cat([a, b.expand_as(a)], 1)",
    "torch.cat([torch.tensor([]), a], -2)",
    "torch.cat([a[:, :0], a], 1)",
    "torch.stack([a, b.expand_as(a)])",
    "F.pad(a, (1, 2), value=s)",
    "F.pixel_shuffle(a.view(4, 2, 8), 2)",
    "F.pixel_unshuffle(a, 2)",
    "a.triu(1)",
    "a.flip(1)",
    "a.gather(1, m[:, :2].int())",
    "a.scatter(1, m[:, :1].int(), a[:, 2:3])",
    "a.min(1).values",
]

CALLS = ELEMENTWISE + STATISTICS + PRODUCTS + WINDOWS + MOVEMENT
