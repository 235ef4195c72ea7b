#pragma once

#include "engine/accuracy/simulation.h"
#include "engine/cost/vendor.h"
#include "engine/diagram/arithmetic.h"
#include "engine/diagram/tensor_values.h"
#include "engine/frontends/module.h"
#include "engine/report/tables.h"
#include "engine/tune/assessment.h"

// What the commands print. docs/formats.md describes the JSON.
namespace dg {

std::string modelText(const Module& module, const Model& model);
std::string modelJson(const Module& module, const Model& model);

std::string explanationText(const Findings& findings);
std::string stepsText(const Compilation& compilation);
std::string simulationText(const Simulation& simulation);

/// What a command has found out besides the assessment.
struct ReportExtras {
    const Simulation* simulation = nullptr;
    VendorRun vendor = {};
    const std::vector<RemedyOffer>* offers = nullptr;
    std::string_view programFile = {};
};
std::string reportJson(const Findings& findings, const Assessment& assessment, const ReportExtras& extras = {});

/// The arena, the program's inputs and outputs, and the kernels to link.
std::string memoryText(const MemoryUse& memory, const State& program);
/// One node of a diagram: its verdict, details and values.
std::string nodeText(const Findings& findings, const Diagram& diagram, const Node& node,
                     const std::optional<TensorValues>& values, const std::optional<WorkedElement>& worked);
std::string sectionsText(const std::vector<DetailSection>& sections);
std::string tablesJson(const std::vector<std::pair<std::string, Table>>& tables);
std::string vendorText(const VendorRun& vendor);

struct ModelFacts {
    /// By full op name.
    std::map<std::string, int> opCounts;
    std::vector<const Node*> opaqueNodes;
    int64_t weights = 0, weightBytes = 0;
};
ModelFacts factsOf(const Model& model);

} // namespace dg
