#include "engine/frontends/model.h"

#include "engine/formats/pte/pte.h"
#include "engine/formats/tflite/tflite.h"
#include "engine/formats/tosa/tosa.h"
#include "engine/frontends/pt2/pt2.h"

#include <regex>

namespace dg {
namespace {

constexpr std::string_view kCure =
    "Save the model with torch.export.save(torch.export.export(model.eval(), inputs), \"model.pt2\")";

/// By the flatbuffer's file identifier.
std::optional<Model> readArtifact(std::string_view identifier, const Path& path, const std::string& method) {
    if (identifier == "ET12") return pte::read(readFile(path), method);
    if (!method.empty() && (identifier == "TFL3" || identifier == "TOSA"))
        rejectUsage("only a .pte or a .pt2 has methods");
    if (identifier == "TFL3") return Model{.format = "TFLite", .graph = share(readTflite(readFile(path)))};
    if (identifier == "TOSA") return Model{.format = "TOSA", .graph = share(readTosa(readFile(path)))};
    return std::nullopt;
}

std::string_view describeForeign(const ZipReader& archive) {
    if (!archive.find("constants.pkl").empty()) return "a TorchScript archive";
    if (!archive.find("data.pkl").empty())
        return "a checkpoint or state_dict from torch.save, which holds weights but no graph";
    if (!archive.names().empty() && archive.names().front().ends_with(".npy")) return "a NumPy archive";
    return "a zip archive without an exported program";
}

std::string_view describeForeign(std::string_view head, const Path& path) {
    if (head.starts_with("\x93NUMPY")) return "a NumPy array";
    if (head.starts_with("\x80")) return "a Python pickle";
    if (head.starts_with("<")) return "an HTML or XML page";
    if (head.size() >= 8 && head.substr(4, 2) == "ET") return "an ExecuTorch program of a version other than ET12";
    if (path.extension() == ".onnx") return "an ONNX model";
    if (path.extension() == ".safetensors") return "a safetensors file, which holds weights but no graph";
    return "an unknown kind of file";
}

Model read(const Path& path, const std::string& method) {
    const Bytes start = readFile(path, 64);
    const std::string_view head = asText(start);
    if (head.empty()) reject("the file is empty. Save or copy it again");
    if (head.starts_with("version https://git-lfs"))
        reject("this is a Git LFS pointer, not the model. Run 'git lfs pull'");
    if (auto model = readArtifact(head.size() >= 8 ? head.substr(4, 4) : "", path, method)) {
        model->isArtifact = true;
        model->obstacle =
            fmt::format("this {} file is already compiled; it can be inspected, drawn and run", model->format);
        return *model;
    }
    if (!looksLikeZip(start)) reject("this is not a .pt2 but {}. {}", describeForeign(head, path), kCure);

    const auto archive = std::make_shared<const ZipReader>(path);
    if (!isPt2(*archive)) reject("this is not a .pt2 but {}. {}", describeForeign(*archive), kCure);
    return readPt2(archive, method);
}

} // namespace

ModelPtr resized(const ModelPtr& model, const InputShapes& shapes) {
    if (shapes.empty()) return model;
    if (model->dynamicInputs.empty())
        rejectUsage("the model's shapes are fixed. Export it with dynamic_shapes, or with an example of the size that "
                    "you want");
    Model other = model->reread(shapes);
    other.path = model->path;
    return std::make_shared<const Model>(std::move(other));
}

Shape parseShape(std::string_view text) {
    const std::string given(text);
    if (!std::regex_match(given.substr(0, 256), std::regex(R"(\s*[1-9]\d{0,8}(\s*(x|X|×|,)\s*[1-9]\d{0,8})*\s*)")) ||
        given.size() > 256)
        rejectUsage("'{}' is not a shape, such as 1x3x224x224", given);
    Shape shape;
    const std::regex digits(R"(\d+)");
    for (auto size = std::sregex_iterator(given.begin(), given.end(), digits); size != std::sregex_iterator(); ++size)
        shape.push_back(std::stoll(size->str()));
    return shape;
}

Result<ModelPtr> openModel(const Path& path, const std::string& method) {
    return attempt([&] {
        Model model = within(path.string(), [&] { return read(path, method); });
        model.path = path;
        return std::make_shared<const Model>(std::move(model));
    });
}

} // namespace dg
