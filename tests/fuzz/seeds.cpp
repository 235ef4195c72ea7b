// fuzz-seeds SOURCE FOLDER: writes each fuzzer's first inputs into FOLDER/PARSER, from the fixtures and the examples.
#include "tests/fuzz/parsers.h"

#include "engine/containers/npy.h"
#include "engine/cost/assembly.h"
#include "engine/cost/deployment.h"
#include "engine/formats/open_module.h"
#include "engine/formats/pte/pte.h"
#include "engine/ir/text_form.h"
#include "engine/pipeline/compilation.h"
#include "engine/support/text.h"

#include <fstream>

using namespace dg;

namespace {

constexpr size_t kLargestSeed = 24'000;

/// With noise for its weights, which keeps it short.
std::string shortText(const Graph& graph) {
    return join(split(toText(graph), '\n'), "\n", [](const std::string& line) {
        const bool isLong = line.size() > 120 && line.find("= constant") != std::string::npos;
        return isLong ? line.substr(0, line.rfind('[')) + "noise 1" : line;
    });
}

class Seeds {
public:
    explicit Seeds(Path folder) : m_folder(std::move(folder)) {
        for (const std::string& parser : fuzz::parserNames()) std::filesystem::create_directories(m_folder / parser);
    }

    void addFile(const Path& file) {
        const std::string kind = file.extension().string().erase(0, 1);
        if (kind == "npy" || kind == "pte" || kind == "bpte" || kind == "ptd" || kind == "tflite" || kind == "tosa")
            add(kind, asText(readFile(file)));
        if (file.filename() == "vgf.pte")
            add("vgf", asText(pte::readMethod(readFile(file), {}).first.delegates.at(0).payload));
        if (kind == "etdp") add("etdump", asText(readFile(file)));
        if (kind == "wav" || kind == "flac") add("sound", asText(readFile(file)));
        if (kind == "md") add("lesson", asText(readFile(file)));
        if (kind == "json") add("recipe", asText(readFile(file)));
        if (kind == "pt") addPickle(ZipReader(file));
        if (kind == "pt2") addModel(file);
    }

    void add(const std::string& parser, std::string_view bytes) const {
        if (bytes.size() > kLargestSeed) return;
        const std::string name = fmt::format("seed-{:x}", std::hash<std::string_view>()(bytes));
        std::ofstream(m_folder / parser / name, std::ios::binary) << bytes;
    }

private:
    void addPickle(const ZipReader& archive) const { add("pickle", asText(archive.read(archive.find("data.pkl")))); }

    void addModel(const Path& file) const {
        const auto model = attempt([&] { return openModule(file)->model(); });
        if (!model) return;
        const auto compileFor = [module = openModule(file)](const char* target) {
            StepCache cache;
            return attempt([&] { return compile(*module, {.target = target}, cache); });
        };
        const ZipReader archive(file);
        attempt([&] { add("pt2", fuzz::membersAsText(archive)); });
        attempt([&] { addPickle(ZipReader(archive.read(archive.find("sample_inputs/model.pt")))); });
        attempt([&] { add("text", shortText(*(*model)->graph)); });
        for (const char* target : {"imxrt700", "tosa-1.0+int", "tosa-1.0+int+int16", "tosa-1.0+fp"})
            if (const auto compilation = compileFor(target); compilation && (*compilation)->result().artifacts)
                for (const Artifact& artifact : *(*compilation)->result().artifacts) {
                    add(Path(artifact.fileName).extension().string().substr(1), asText(artifact.bytes));
                    if (artifact.bytes.size() < 3000)
                        add("text", shortText((*compilation)->flow.artifact.read(artifact.bytes)));
                }
        if (const auto compilation = compileFor("cpu"))
            attempt([&] { add("pte", asText(assembleProgram(**compilation, deploymentOf(**compilation), {}).bytes)); });
    }

    Path m_folder;
};

} // namespace

int main(int argc, char** argv) {
    if (argc != 3) return 2;
    Seeds seeds(argv[2]);
    for (const char* folder : {"tests/fixtures", "resources"})
        for (const auto& entry : std::filesystem::recursive_directory_iterator(Path(argv[1]) / folder))
            seeds.addFile(entry.path());
    for (const Target& target : listedTargets()) {
        Recipe recipe{.target = target.name,
                      .cpu = {"op:relu"},
                      .skippedPasses = {"fold-constants"},
                      .remedies = {"all"},
                      .forced = {"module:a"},
                      .cures = {"relu=range:0:6", "conv2d=percentile:99", "x=int16"},
                      .memoryBudget = 512};
        for (const OptionDef& option : target.options)
            if (!option.choices.empty()) recipe.options[option.key] = option.choices.front();
        seeds.add("recipe", recipeText(recipe, "."));
    }
    seeds.add("recipe",
              R"({"shapes": {"x": "4x3x32x32"}, "images": {"mean": [0.5, 1]}, "drop_partitions": ["relu"]} // note)");
}
