#pragma once

#include "engine/accuracy/accuracy.h"
#include "engine/accuracy/bisection.h"
#include "engine/accuracy/simulation.h"
#include "engine/cost/measured_times.h"
#include "engine/diagram/arithmetic.h"
#include "engine/diagram/layout/layout.h"
#include "engine/diagram/range_trial.h"
#include "engine/diagram/tensor_values.h"
#include "engine/export/artifacts.h"
#include "engine/report/documents.h"
#include "engine/search/tuning.h"
#include "engine/session/memo.h"
#include "engine/simulate/interpreter.h"
#include "engine/teach/lesson.h"
#include "engine/tune/comparison.h"
#include "engine/tune/fit_offer.h"
#include "engine/tune/sensitivity.h"

// The engine's front door: a module, one recipe, and all that follows from the two. The window, the command line and
// the library start every computation here.
namespace dg {

class Session;
using SessionPtr = std::shared_ptr<const Session>;

struct SessionSettings {
    /// The delegraph-layout program. Without it, rows of boxes are simply centred.
    Path layoutWorker = {};
    int64_t cacheBytes = StepCache::kDefaultBudget;
};

/// It never changes, so nothing that it gives can be stale. An edit makes another session, which shares this one's
/// caches. Any thread may call it; a function that takes a job may be slow, and compiles first if it must.
class Session : public std::enable_shared_from_this<Session> {
    struct Shared;

public:
    /// Reads the recipe's method, but compiles nothing yet.
    static SessionPtr open(const Path& file, Recipe recipe, const SessionSettings& settings = {});
    static SessionPtr start(ModulePtr module, Recipe recipe, const SessionSettings& settings = {});
    /// With an equal recipe, this is how to take in samples that have changed on disk.
    SessionPtr withRecipe(Recipe recipe) const;

    Session(std::shared_ptr<Shared> shared, Recipe recipe);

    const Module& module() const;
    const Recipe& recipe() const { return m_recipe; }
    /// The recipe's method: as it is stored, and as the recipe shapes and cuts it.
    ModelPtr storedModel() const;
    ModelPtr model() const;
    const StepCache& cache() const;

    // Each of these is worked out once.

    const CompilationPtr& compilation(const Job& job = {}) const;
    const FindingsPtr& findings(const Job& job = {}) const;
    Warnings warnings(const Job& job = {}) const { return compilation(job)->warnings(); }
    const std::vector<RemedyOffer>& remedyOffers(const Job& job = {}) const;
    /// With a gate, it is checked anew on all the samples.
    Answer rightness(const AccuracyGoal& goal = {}, const Job& job = {}) const;

    /// What the recipe comes to by default: this one, unless it is not right and has no cures. Then it is the
    /// same with the cure `auto`.
    SessionPtr curedUnlessRight(const AccuracyGoal& goal = {}, const Job& job = {}) const;

    // Running. An empty path stands for the recipe's evaluation samples.

    /// One sample from a file, or the model's example input if the path is empty.
    Tensors inputsFrom(const Path& file) const;
    /// The model as it is stored, on the sample that `inputsFrom` gives.
    Tensors run(const Path& input, const Job& job = {}) const;
    /// Writes those outputs to an .npz, or for a sequence each call's, stacked. If an op that cannot be run blocks only
    /// some, it writes the others before it throws.
    void runInto(const Path& input, const Path& output, const Job& job = {}) const;
    /// `output` may be empty.
    Simulation simulateSequence(const Path& input, const Path& output, const AccuracyGoal& goal = {},
                                const Job& job = {}) const;
    Simulation simulate(const Tensors& inputs, const SimulationSettings& settings = {}, const Job& job = {}) const;
    Accuracy evaluate(const Path& samples = {}, const AccuracyGoal& goal = {}, const Job& job = {}) const;
    Bisection bisect(const Path& samples = {}, std::optional<double> toleranceDb = std::nullopt,
                     const Job& job = {}) const;

    /// The recipe's evaluation samples say more than one input does, unless the user has put a gate on that input.
    Answer rightnessAfter(const Simulation& simulation, const Path& input, const AccuracyGoal& goal,
                          const Job& job = {}) const;

    // Time and memory

    /// Whether the recipe has a budget that only the vendor's tool can check.
    bool budgetNeedsVendor(const Job& job = {}) const;
    /// Where the program does not fit, the answer also says what the setting for the least memory would do.
    Assessment withFitOffer(Assessment assessment, const ToolSettings& settings, const Job& job = {}) const;
    /// A partition that the tool has seen with these settings is not given to it again.
    VendorRun runVendorTool(const ToolSettings& settings, const Job& job = {}) const;
    /// With the exact size of the .pte, if it can be assembled.
    Profile profile(const VendorRun& vendor, const std::optional<Etdump>& dump = std::nullopt,
                    const Job& job = {}) const;
    /// For a module that is a TFLite file: on the recipe's target. Its `right` is unknown.
    std::pair<Profile, Assessment> profileTflite(const ToolSettings& settings, const Job& job = {}) const;

    // What if

    /// With the vendor's figures for their costs.
    std::vector<RemedyOffer> remedyOffers(const ToolSettings& settings, const Job& job) const;
    std::optional<FitOffer> offerToFit(const ToolSettings& settings, const Job& job = {}) const;
    Figures figuresUnder(const Recipe& other, const Job& job = {}) const;
    Sensitivity findSensitiveLayers(const Path& samples = {}, size_t count = kSensitivitySamples,
                                    const Job& job = {}) const;
    /// Whether a ranking of this one's layers still serves the other, as it does while its cures are tried.
    bool differsOnlyInCures(const Session& other) const;
    std::vector<TargetTrial> compareTargets(const Job& job = {}) const;
    /// This one is on the left. The vendor's tool is run only if either is a TFLite file.
    Comparison compareWith(const Session& right, const ToolSettings& settings = {}, const Job& job = {}) const;
    Tuning tune(const TuningSettings& settings, const Job& job = {},
                const std::function<void(const Tuning&)>& onChange = nullptr) const;
    /// This session is the task's start.
    TaskCheck checkTask(const Task& task, const Recipe& learners, const ToolSettings& settings,
                        const Job& job = {}) const;

    // Looking at a step

    /// `before` is the step to show the changes from, or null.
    Diagram diagramOf(const StepPtr& step, const Folding& folding = {}, const StepPtr& before = nullptr) const;
    /// Rejects a name that no step has.
    Diagram diagramAt(std::string_view step, const Folding& folding = {}, const Job& job = {}) const;
    layout::Placement layOut(const layout::Problem& problem, const Job& job) const;
    std::string textOf(const Graph& graph) const;
    /// These two run on the model's example input.
    TensorValues valuesOf(const Diagram& diagram, const Node& node, const Job& job = {}) const;
    std::optional<WorkedElement> workElement(OriginId origin, std::optional<int64_t> element,
                                             const Job& job = {}) const;
    /// For `tryRange`.
    LayerValues layerValues(const NodeKey& node, const Job& job = {}) const;

    // Files

    /// This session's program, so call `curedUnlessRight` first. It is checked anew, unless the settings bring an
    /// answer.
    Export exportTo(const Path& folder, const ExportSettings& settings = {}, const Job& job = {}) const;
    /// Each program of the module, cured unless it is right, to a folder of its own; then one .pte with them all, which
    /// is the last one's last file. It stops after the first that is refused.
    std::vector<Export> exportEachMethod(const Path& folder, ExportSettings settings, const Job& job = {}) const;
    std::string svgOf(const Diagram& diagram, const Job& job = {}) const;
    std::string htmlReport(const VendorRun& vendor, const AccuracyGoal& goal, const Job& job = {}) const;
    /// For a notebook. `accuracy` may be null.
    std::string glanceHtml(const Assessment& assessment, const VendorRun& vendor, const Accuracy* accuracy,
                           const Job& job = {}) const;
    /// These two go back to PyTorch; see `exportRewritten` and `exportScript`.
    Export rewriteTo(const Path& file, const AccuracyGoal& goal = {}, const Job& job = {}) const;
    Export scriptTo(const Path& file, const AccuracyGoal& goal = {}, const Job& job = {}) const;

private:
    Executable storedExecutable() const;
    /// For work that does not need the recipe to compile for its own target.
    WhatIf asWhatIf() const;
    DataSet evaluationSet(const Path& samples, const Job& job) const;

    std::shared_ptr<Shared> m_shared;
    Recipe m_recipe;
    Memo<ModelPtr> m_model;
    Memo<CompilationPtr> m_compilation;
    Memo<FindingsPtr> m_findings;
    Memo<std::vector<RemedyOffer>> m_remedyOffers;
    Memo<Answer> m_rightness;
};

} // namespace dg
