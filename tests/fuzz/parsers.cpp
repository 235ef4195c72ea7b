#include "tests/fuzz/parsers.h"

#include "engine/containers/torch_tensors.h"
#include "engine/data/samples.h"
#include "engine/formats/etdump/etdump.h"
#include "engine/formats/pte/pte.h"
#include "engine/formats/tflite/tflite.h"
#include "engine/formats/tosa/tosa.h"
#include "engine/formats/vgf/vgf.h"
#include "engine/frontends/pt2/pt2.h"
#include "engine/ir/text_form.h"
#include "engine/ops/registry.h"
#include "engine/pipeline/recipe_json.h"
#include "engine/simulate/interpreter.h"
#include "engine/support/limits.h"
#include "engine/support/text.h"
#include "engine/teach/lesson.h"

#include "engine/pipeline/compilation.h"
#include <nlohmann/json.hpp>

#include <fstream>

namespace dg::fuzz {
namespace {

constexpr char kMemberSeparator = '\f';
constexpr const char* kJsonMembers[] = {"models/model.json", "data/weights/model_weights_config.json",
                                        "data/constants/model_constants_config.json"};

/// The members, with these weights: STEM0, STEM1, ...
ZipPtr archiveOf(std::vector<ZipMember> members, std::initializer_list<const char*> stems) {
    const Tensor weights = Tensor::noise({DType::F32, {512}}, 0);
    for (const char* stem : stems)
        for (int i = 0; i < 8; ++i)
            members.push_back({stem + std::to_string(i), {weights.bytes().begin(), weights.bytes().end()}});
    return std::make_shared<const ZipReader>(writeZip(members));
}

void use(const Model& model) {
    toText(*model.graph, TextStyle::Brief);
    verify(*model.graph);
    run(*model.graph, defaultInputs(model));
}

void readMembers(ByteView bytes) {
    std::vector<ZipMember> members;
    for (const std::string& text : split(asText(bytes), kMemberSeparator))
        if (members.size() < std::size(kJsonMembers))
            members.push_back({"m/" + std::string(kJsonMembers[members.size()]), {text.begin(), text.end()}});
    use(readPt2(archiveOf(members, {"m/data/weights/weight_", "m/data/constants/tensor_"})));
}

void readPickle(ByteView bytes) {
    for (const StoredArray& array :
         arraysInTorchSave(archiveOf({{"t/data.pkl", {bytes.begin(), bytes.end()}}}, {"t/data/"})))
        array.read();
}

void readSettings(ByteView bytes) {
    const Recipe recipe = withEntries({}, parseSettings(asText(bytes)), "/project").recipe;
    recipeText(recipe, "/project");
    static const auto model = std::make_shared<const Model>(Model{.graph = share(parseGraph(R"(%x = input f32[1,1,2,2]
        %w = constant f32[1,1,1,1] [2]
        %conv2d = conv2d %x %w
        %relu = relu %conv2d
        return %relu)"))});
    // A fuzzer must not go reading whatever files it names.
    Recipe withoutFiles = recipe;
    withoutFiles.calibration = withoutFiles.evaluation = withoutFiles.labels = Path();
    const Module module({}, {}, [](const std::string&, const InputShapes&) { return *model; });
    StepCache cache;
    compile(module, withoutFiles, cache)->warnings();
}

void readSound(ByteView bytes) {
    static const TemporaryFolder folder;
    static const Model model{.graph = share(parseGraph("%x = input f32[1,64]\n%y = abs %x\nreturn %y"))};
    const Path file = folder.path() / "sound.wav";
    std::ofstream(file, std::ios::binary) << asText(bytes);
    SampleStream samples(model, {file});
    for (int frame = 0; frame < 100 && samples.next(); ++frame) {}
}

const std::map<std::string, void (*)(ByteView)> kParsers = {
    {"pt2", readMembers},
    {"pickle", readPickle},
    {"npy", [](ByteView bytes) { readNpy(bytes).to(DType::F32); }},
    {"tflite", [](ByteView bytes) { use({.graph = share(readTflite(bytes))}); }},
    {"tosa", [](ByteView bytes) { use({.graph = share(readTosa(bytes))}); }},
    {"pte", [](ByteView bytes) { use(pte::read(bytes, "")); }},
    {"vgf", [](ByteView bytes) { use({.graph = share(readVgf(bytes))}); }},
    {"bpte", [](ByteView bytes) { use(pte::read(pte::programInBundle(bytes), "")); }},
    {"ptd", [](ByteView bytes) { use({.graph = share(pte::readDataFile(bytes))}); }},
    {"etdump", [](ByteView bytes) { readEtdump(bytes); }},
    {"text", [](ByteView bytes) { use({.graph = share(parseGraph(asText(bytes)))}); }},
    {"sound", readSound},
    {"lesson", [](ByteView bytes) { parseLesson(asText(bytes), {.model = "/model.pt2"}, "/lessons"); }},
    {"recipe", readSettings}};

} // namespace

std::vector<std::string> parserNames() {
    std::vector<std::string> names;
    for (const auto& [name, parser] : kParsers) names.push_back(name);
    return names;
}

std::string faultOn(const std::string& parser, ByteView bytes) {
    limits::elements = 1 << 14;
    limits::nodes = 2000;
    const auto read = kParsers.at(parser);
    const auto result = attempt([&] { read(bytes); });
    return !result && result.error().kind() == Error::Kind::Bug ? result.error().what() : "";
}

std::string membersAsText(const ZipReader& archive) {
    std::string text;
    for (const char* name : kJsonMembers) {
        auto json = nlohmann::json::parse(archive.read(archive.find(name)));
        // These take most of the bytes, and hold only text.
        if (json.contains("graph_module")) {
            json["graph_module"].erase("module_call_graph");
            for (bool first = true; auto& node : json["graph_module"]["graph"]["nodes"])
                if (!std::exchange(first, false)) node["metadata"].clear();
        }
        text += json.dump() + kMemberSeparator;
    }
    return text;
}

} // namespace dg::fuzz
