#include "engine/data/samples.h"
#include "engine/report/documents.h"
#include "engine/support/text.h"

#include <algorithm>
#include <set>

namespace dg {
namespace {

/// Everything from a model or a recipe passes through here, so it stays text.
std::string literal(std::string_view text) { return fmt::format("{:?}", text); }

template <class Range> std::string listOf(const Range& items) {
    return items.empty()
               ? "[]"
               : "[\n" + join(items, "", [](const std::string& item) { return "    " + literal(item) + ",\n"; }) + "]";
}

std::string imageSettings(const Recipe& recipe) {
    const Preprocessing images(recipe.images);
    const auto reals = [](const Floats& values) {
        return join(values, ", ", [](double value) { return fmt::format("{}", value); });
    };
    return fmt::format("RESIZE, CROP, MEAN, STD, BGR = {}, {}, [{}], [{}], {}\n", toString(images.resize()),
                       toString(images.crop()), reals(images.mean()), reals(images.deviation()),
                       images.isBgr() ? "True" : "False");
}

bool isOverridden(const Partitioning& partitioning, const Node& node) {
    return std::ranges::count(partitioning.refusals[node.id], Level::Override, &Refusal::level) > 0;
}

/// ExecuTorch's ops can be told apart only by the imported op that they came from.
std::set<std::string> pinnedOrigins(const Partitioning& partitioning, std::vector<std::string>& notes) {
    const Graph& graph = partitioning.graph();
    std::set<std::string> names, widened;
    for (const Node& node : graph.nodes)
        if (isCompute(node) && isOverridden(partitioning, node) && !node.origins.empty())
            names.insert(graph.origin(node.origins.front()).name);
    for (const Node& node : graph.nodes)
        if (isCompute(node) && partitioning.accepted(node) && !node.origins.empty())
            if (const std::string& name = graph.origin(node.origins.front()).name;
                names.contains(name) && widened.insert(name).second)
                notes.push_back(fmt::format("A pin on a part of {}: all of it stays on the CPU", name));
    return names;
}

std::vector<std::string> notExpressed(const Compilation& compilation) {
    const Recipe& recipe = compilation.recipe;
    std::vector<std::string> notes = compilation.flow.script.differences;
    for (const std::string& name : recipe.remedies)
        notes.push_back(
            fmt::format("The remedy {}{}", name, isEdgeRemedy(name) ? "" : ": make that change in the model"));
    for (const std::string& name : recipe.skippedPasses) notes.push_back(fmt::format("Skipping the pass {}", name));
    for (const std::string& pin : recipe.forced) notes.push_back(fmt::format("Forcing {} past a hardware limit", pin));
    for (const std::string& cure : recipe.cures)
        if (lowercase(cure) != kNoCure) notes.push_back(fmt::format("The cure {}", cure));
    for (const std::string& pin : recipe.startAt)
        notes.push_back(fmt::format("Starting at {}: it lowers the whole model", pin));
    for (const std::string& pin : recipe.stopAt)
        notes.push_back(fmt::format("Stopping at {}: it lowers the whole model", pin));
    for (const std::string& entry : recipe.feedback) notes.push_back(fmt::format("Feeding back {}", entry));
    if (recipe.holdsOut) notes.emplace_back("Holding out samples: it calibrates on them all");
    for (const auto& [input, shape] : recipe.shapes)
        notes.push_back(
            fmt::format("The shape {} for {}: export the model with such an example", shapeLabel(shape), input));
    for (const OptionDef& option : quantizationOptions())
        if (const auto chosen = compilation.options.find(option.key);
            chosen != compilation.options.end() && chosen->second != option.fallback())
            notes.push_back(fmt::format("The option {}={}", option.key, chosen->second));
    return notes;
}

constexpr const char* kScriptHead =
    R"("""Lowers a model with ExecuTorch 1.5 as it was tuned in Delegraph. Give a path to also write the .pte there."""

import sys
from pathlib import Path

import numpy as np
import torch
from executorch.exir import EdgeCompileConfig, to_edge_transform_and_lower
from torch.utils import _pytree as pytree

HERE = Path(__file__).parent
)";

constexpr const char* kBody = R"(found_on_cpu = set()


def stays_on_cpu(node):
    origin = node.meta.get("custom", {}).get("origin")
    if origin in ON_CPU and node.op == "call_function" and "quantized_decomposed" not in str(node.target):
        found_on_cpu.add(origin)
        return True
    return False


LABELS = {"y", "label", "labels", "target", "targets"}


def prepared(file, like):
    """An image as one entry of the model's input."""
    from PIL import Image, ImageOps

    channels_last = like.shape[-3] not in (1, 3)
    channels, height, width = (like.shape[-1], *like.shape[-3:-1]) if channels_last else like.shape[-3:]

    def covering(image, height, width):
        w, h = image.size
        size = (height * w // h, height) if height * w >= width * h else (width, width * h // w)
        return image.resize(size, Image.BILINEAR)

    def centre(image, height, width):
        left, top = round((image.width - width) / 2), round((image.height - height) / 2)
        return image.crop((left, top, left + width, top + height))

    image = ImageOps.exif_transpose(Image.open(HERE / file))
    if image.mode.startswith("I"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    image = image.convert("RGB").convert("L" if channels == 1 else "RGB")
    if RESIZE:
        image = covering(image, *RESIZE * 2) if len(RESIZE) == 1 else image.resize(RESIZE[::-1], Image.BILINEAR)
    if CROP:
        image = centre(image, CROP[0], CROP[-1])
    image = centre(image if RESIZE else covering(image, height, width), height, width)
    pixels = torch.from_numpy(np.array(image)).view(height, width, channels).flip([-1] if BGR else [])
    if like.dtype != torch.uint8:
        pixels = (pixels / 255 - torch.tensor(MEAN)) / torch.tensor(STD)
    return (pixels if channels_last else pixels.permute(2, 0, 1)).to(like.dtype)


def arrays_in(file, inputs, names):
    """For each input, a list of arrays. They go to the inputs by name, or else by position."""
    if file.lower().endswith(".bin"):
        sizes = [like.numel() * like.element_size() for like in inputs]
        rows = torch.from_numpy(np.fromfile(HERE / file, np.uint8)).view(-1, sum(sizes))
        return [[part.flatten().clone().view(like.dtype)] for part, like in zip(rows.split(sizes, 1), inputs)]
    data = torch.load(HERE / file, weights_only=True) if file.lower().endswith(".pt") else np.load(HERE / file)
    by_name = {}
    for path, array in pytree.tree_leaves_with_path(dict(data) if hasattr(data, "keys") else data):
        keys = [key.key for key in path if isinstance(key, pytree.MappingKey)]
        name = "" if not keys or keys[-1].startswith("arr_") else keys[-1]
        if hasattr(array, "shape") and (name in names or name.lower() not in LABELS):
            by_name.setdefault(name, []).append(array)
    if set(names) <= set(by_name):
        return [by_name[name] for name in names]
    if len(by_name) > 1:
        return list(by_name.values())
    (arrays,) = by_name.values()
    if len(arrays) == len(inputs) + 1 and arrays[-1].ndim <= 1 and arrays[-1].shape != arrays[0].shape:
        arrays.pop()
    return [arrays[i :: len(inputs)] for i in range(len(inputs))]


def tensors_like(inputs, names):
    """Each sample as a tensor for each input."""
    images = []
    for file in CALIBRATION:
        if file.lower().endswith((".png", ".jpg", ".jpeg")):
            images.append(prepared(file, inputs[0]))
            if len(images) * images[0].numel() == inputs[0].numel():
                yield [torch.stack(images).reshape(inputs[0].shape)]
                images = []
            continue
        for arrays in zip(*arrays_in(file, inputs, names), strict=True):
            pairs = zip(arrays, inputs, strict=True)
            yield from zip(*(torch.tensor(a.tolist(), dtype=like.dtype).view(-1, *like.shape) for a, like in pairs), strict=True)


def samples_like(example, names):
    """Each sample as (args, kwargs)."""
    if not CALIBRATION:
        yield example
    leaves, structure = pytree.tree_flatten(example)
    places = [i for i, leaf in enumerate(leaves) if isinstance(leaf, torch.Tensor)]
    for sample in tensors_like([leaves[i] for i in places], names):
        given = dict(zip(places, sample, strict=True))
        yield pytree.tree_unflatten([given.get(i, leaf) for i, leaf in enumerate(leaves)], structure)


def calibrated(module, quantizer, samples):
    from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

    module = prepare_pt2e(module, quantizer)
    with torch.no_grad():
        for args, kwargs in samples:
            module(*args, **kwargs)
    return convert_pt2e(module)


)";

constexpr const char* kTail = R"(

def lower():
    program = torch.export.pt2_archive._package.load_pt2(str(HERE / MODEL)).exported_programs[METHOD] if METHOD else torch.export.load(HERE / MODEL)
    inputs = [node for node in program.graph.nodes if node.name in program.graph_signature.user_inputs]
    example = program.example_inputs or (tuple(torch.randn(n.meta["val"].shape).to(n.meta["val"].dtype) for n in inputs), {})
    module = program.module(check_guards=False)
    for node in module.graph.nodes:
        # This mark survives quantization and decomposition.
        node.meta["custom"] = {"origin": node.name}
        # A saved program lacks this, and NXP's quantizer then matches nothing.
        if node.op == "call_function":
            node.meta["source_fn_stack"] = [(node.name, node.target)]
    if QUANTIZE:
        module = quantize(module, samples_like(example, [node.name for node in inputs]))
    passes, partitioner = backend(module)
    config = EdgeCompileConfig(_check_ir_validity=False)
    return to_edge_transform_and_lower(torch.export.export(module, *example, strict=True), passes, [partitioner], compile_config=config)


if __name__ == "__main__":
    manager = lower()
    for note in NOT_EXPRESSED:
        print(f"Not expressed: {note!r}")
    for name in sorted(set(ON_CPU) - found_on_cpu):
        print(f"Not kept on the CPU, as ExecuTorch removed it or lost its mark: {name!r}")
    calls = [node.target.__name__ for node in manager.exported_program().graph.nodes if node.op == "call_function"]
    print("Partitions:", calls.count("executorch_call_delegate"))
    print("On the CPU:", *(name for name in calls if "." in name and not name.startswith("quantized_decomposed")))
    if len(sys.argv) > 1:
        Path(sys.argv[1]).write_bytes(manager.to_executorch().buffer)
)";

} // namespace

PythonScript pythonScript(const Compilation& compilation, const Path& folder) {
    if (compilation.flow.script.code.empty())
        rejectUsage("the target {} delegates nothing, so there is nothing to script", compilation.target.name);
    std::vector<std::string> notes = notExpressed(compilation), samples;
    const auto pinned = pinnedOrigins(compilation.partitioning(), notes);
    if (!compilation.calibration.empty())
        for (const Path& file : SampleFiles(compilation.calibration).files) samples.push_back(relativeTo(folder, file));
    const std::string settings =
        fmt::format("MODEL = {}\nMETHOD = {}\nQUANTIZE = {}\nCALIBRATION = {}\n{}ON_CPU = {}\nNOT_EXPRESSED = {}\n",
                    literal(relativeTo(folder, compilation.model->path)), literal(compilation.recipe.method),
                    compilation.step(StepKind::Calibrate) ? "True" : "False", listOf(samples),
                    imageSettings(compilation.recipe), listOf(pinned), listOf(notes));
    return {kScriptHead + settings + kBody + compilation.flow.script.code + kTail, notes};
}

} // namespace dg
