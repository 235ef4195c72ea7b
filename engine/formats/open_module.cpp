#include "engine/formats/open_module.h"

#include "engine/formats/pte/pte.h"
#include "engine/formats/tflite/tflite.h"
#include "engine/formats/tosa/tosa.h"
#include "engine/formats/vgf/vgf.h"
#include "engine/frontends/pt2/pt2.h"

namespace dg {
namespace {

constexpr std::string_view kCure =
    "Save the model with torch.export.save(torch.export.export(model.eval(), inputs), \"model.pt2\")";

Model asArtifact(Model model) {
    model.isArtifact = true;
    model.obstacle = fmt::format("this {} file is already compiled; it can be inspected, drawn and run", model.format);
    return model;
}

ModulePtr openProgram(const Path& path, bool isBundle) {
    const auto bytes = [=] { return isBundle ? pte::programInBundle(readFile(path)) : readFile(path); };
    const auto read = [=](const std::string& method, const InputShapes&) {
        return asArtifact(pte::read(bytes(), method, [&] { return pte::externalDataBeside(path); }));
    };
    return std::make_shared<const Module>(path, pte::readMethod(bytes(), {}).second, read);
}

ModulePtr openSingleGraph(const Path& path, const char* format, Graph (*readGraph)(ByteView)) {
    const auto read = [=](const std::string& method, const InputShapes&) {
        if (!method.empty()) rejectUsage("only a .pte or a .pt2 has methods");
        return asArtifact({.format = format, .graph = share(readGraph(readFile(path)))});
    };
    return std::make_shared<const Module>(path, std::vector<std::string>(), read);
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

ModulePtr openByContents(const Path& path) {
    const Bytes start = readFile(path, 64);
    const std::string_view head = asText(start);
    if (head.empty()) reject("the file is empty. Save or copy it again");
    if (head.starts_with("version https://git-lfs"))
        reject("this is a Git LFS pointer, not the model. Run 'git lfs pull'");
    const std::string_view flatbufferIdentifier = head.size() >= 8 ? head.substr(4, 4) : "";
    if (flatbufferIdentifier == "ET12" || flatbufferIdentifier == "BP08")
        return openProgram(path, flatbufferIdentifier == "BP08");
    if (flatbufferIdentifier == "FT01") return openSingleGraph(path, "ExecuTorch data", pte::readDataFile);
    if (head.starts_with("VGF1")) return openSingleGraph(path, "VGF", readVgf);
    if (flatbufferIdentifier == "TFL3") return openSingleGraph(path, "TFLite", readTflite);
    if (flatbufferIdentifier == "TOSA") return openSingleGraph(path, "TOSA", readTosa);
    if (!looksLikeZip(start)) reject("this is not a .pt2 but {}. {}", describeForeign(head, path), kCure);

    const auto archive = std::make_shared<const ZipReader>(path);
    const std::vector<std::string> methods = programNames(*archive);
    if (methods.empty()) reject("this is not a .pt2 but {}. {}", describeForeign(*archive), kCure);
    return std::make_shared<const Module>(path, methods, std::bind_front(readPt2, archive));
}

} // namespace

ModulePtr openModule(const Path& path) {
    return within(path.string(), [&] { return openByContents(path); });
}

} // namespace dg
