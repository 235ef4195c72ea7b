#include "engine/report/accuracy_reports.h"
#include "engine/accuracy/trace.h"
#include "engine/report/json.h"
#include "engine/support/text.h"

#include <cctype>

namespace dg {
namespace {

Json errorJson(const ThreeWayError& error) {
    return {{"sqnr_db", error.total.sqnrDb()},
            {"qdq_sqnr_db", error.quantization.sqnrDb()},
            {"lowering_sqnr_db", error.lowering.sqnrDb()},
            {"cosine", error.total.cosine()},
            {"max_error", error.total.largestError}};
}

Json rangeJson(const Range& range) { return Json::array({range.min, range.max}); }

Json layerJson(const Graph& model, const LayerAccuracy& layer) {
    Json json{{"node", layer.node}, {"module", model.origin(layer.origin).module}};
    json.update(errorJson(layer));
    json["own_sqnr_db"] = layer.own.sqnrDb();
    if (layer.quant)
        json.update({{"clipped", layer.clippedShare()},
                     {"dtype", toString(layer.quant->dtype)},
                     {"scale", layer.quant->scale()},
                     {"zero_point", layer.quant->zeroPoint()}});
    const HistogramOverlay overlay(layer);
    const auto counts = [](const std::vector<float>& bins) {
        return listOf(bins, [](float count) { return std::llround(count); });
    };
    json["histogram"] = {{"range", rangeJson(overlay.range)},
                         {"float", counts(overlay.inFloat)},
                         {"program", counts(overlay.inProgram)}};
    if (!layer.weights.empty()) json["weight_ranges"] = listOf(layer.weights, rangeJson);
    return json;
}

Json topOneJson(const TopOne& top) {
    const auto share = [](int64_t count, int64_t of) { return static_cast<double>(count) / static_cast<double>(of); };
    Json json{{"agreement", share(top.agreeing, top.samples)}, {"labelled", top.labelled}};
    if (top.labelled > 0)
        json.update({{"float", share(top.rightInFloat, top.labelled)},
                     {"qdq", share(top.rightInQdq, top.labelled)},
                     {"program", share(top.rightInProgram, top.labelled)}});
    return json;
}

Json sensitivityJson(const Sensitivity& sensitivity) {
    const auto trialJson = [](const CureTrial& trial) {
        Json json{{"name", trial.name}, {"entries", trial.entries}, {"gain_db", trial.gainDb}};
        json.update(figuresJson(trial.figures));
        return json;
    };
    Json json{{"samples", sensitivity.figures.accuracy->samples}, {"sqnr_db", sensitivity.figures.accuracy->sqnrDb}};
    json.update(figuresJson(sensitivity.figures));
    json["layers"] = listOf(sensitivity.layers, [&](const SensitiveLayer& layer) {
        return Json{{"node", layer.node}, {"cures", listOf(layer.trials, trialJson)}};
    });
    return json;
}

std::string csvText(const std::string& text) {
    const bool readsAsText = text.empty() || text[0] == '_' || std::isalpha(static_cast<unsigned char>(text[0])) != 0;
    std::string field = readsAsText ? "\"" : "\"'";
    for (const char c : printable(text)) field.append(c == '"' ? 2 : 1, c);
    return field + '"';
}

std::string csvRow(const std::string& name, const std::string& module, const ThreeWayError& error,
                   const LayerAccuracy* layer) {
    return fmt::format("{},{},{:.2f},{},{:.2f},{:.2f},{:.6f},{:.6g},{}\r\n", csvText(name), csvText(module),
                       error.total.sqnrDb(), layer ? fmt::format("{:.2f}", layer->own.sqnrDb()) : "",
                       error.quantization.sqnrDb(), error.lowering.sqnrDb(), error.total.cosine(),
                       error.total.largestError,
                       layer && layer->quant ? fmt::format("{:.6f}", layer->clippedShare()) : "");
}

} // namespace

std::string accuracyText(const Compilation& compilation, const Accuracy& accuracy, const Assessment& assessment,
                         const Sensitivity* sensitivity) {
    std::string text = tableText(layerTable(accuracy, *compilation.model->graph));
    text +=
        fmt::format("\nThe worst sample is {}\n{}", printable(accuracy.worst.name), tableText(outputTable(accuracy)));
    if (!accuracy.warnings.empty()) text += "\n" + tableText(warningTable(accuracy.warnings));
    if (sensitivity)
        text += fmt::format("\n{}\n{}", headlineOf(*sensitivity), tableText(sensitivityTable(*sensitivity)));
    if (sensitivity && !sensitivity->layers.empty())
        text += fmt::format("The first is applied by the cures {}\n",
                            printable(join(sensitivity->layers.front().offered().entries, ", ")));
    if (accuracy.drift.calls() > 1) text += "\n" + driftText(accuracy.drift);
    return text + "\n" + printable(headlineOf(accuracy)) + "\n" + assessmentText(assessment);
}

std::string accuracyJson(const Compilation& compilation, const Accuracy& accuracy, const Assessment& assessment,
                         const Sensitivity* sensitivity) {
    Json json{{"format", kReportFormat},
              {"target", compilation.target.name},
              {"assessment", assessmentJson(assessment)},
              {"samples", accuracy.samples},
              {"detailed_samples", accuracy.detailedSamples},
              {"worst_sample", accuracy.worst.name},
              {"outputs", listOf(accuracy.outputs, errorJson)}};
    if (accuracy.topOne.samples > 0) json["top1"] = topOneJson(accuracy.topOne);
    addDrift(json, accuracy.drift);
    json["warnings"] = listOf(accuracy.warnings, [](const Warning& warning) {
        return Json{{"kind", warning.kindName()},
                    {"node", warning.node.empty() ? Json() : Json(warning.node)},
                    {"message", warning.message}};
    });
    if (sensitivity) json["sensitivity"] = sensitivityJson(*sensitivity);
    json["layers"] = listOf(accuracy.layers,
                            [&](const LayerAccuracy& layer) { return layerJson(*compilation.model->graph, layer); });
    addCure(json, compilation);
    return printed(json);
}

std::string accuracyCsv(const Compilation& compilation, const Accuracy& accuracy) {
    std::string text = "node,module,sqnr_db,own_sqnr_db,qdq_sqnr_db,lowering_sqnr_db,cosine,max_error,clipped\r\n";
    for (size_t i = 0; i < accuracy.outputs.size(); ++i)
        text += csvRow(fmt::format("output_{}", i), "", accuracy.outputs[i], nullptr);
    for (const LayerAccuracy& layer : accuracy.layers)
        text += csvRow(layer.node, compilation.model->graph->origin(layer.origin).module, layer, &layer);
    return text;
}

std::string bisectionJson(const Bisection& bisection) {
    const auto stepJson = [](const StepEffect& effect) {
        return Json{{"step", effect.step},
                    {"sqnr_db", effect.againstStepBeforeDb},
                    {"tolerance_db", effect.toleranceDb ? Json(*effect.toleranceDb) : Json()},
                    {"float_sqnr_db", effect.againstFloatDb}};
    };
    return printed({{"format", kReportFormat},
                    {"sample", bisection.sample},
                    {"step", bisection.culprit() ? Json(bisection.culprit()->step) : Json()},
                    {"node", bisection.node.empty() ? Json() : Json(bisection.node)},
                    {"steps", listOf(bisection.steps, stepJson)}});
}

} // namespace dg
