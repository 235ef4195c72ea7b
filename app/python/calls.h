#pragma once

#include "engine/session/session.h"

// What the Python package asks of a session. Each call does what the command of its name does, and none touches Python.
namespace dg::python {

/// What a command would print.
struct Outcome {
    SessionPtr session;
    Assessment assessment;
    VendorRun vendor = {};
    std::string json = {}, text = {};
    std::shared_ptr<const Accuracy> accuracy = nullptr;
    /// An export that was refused has no files.
    std::vector<Path> files = {};
    std::vector<std::string> notes = {};
};

/// A recipe, compiled, and cured if it is not right.
class CompiledModel {
public:
    /// `entries` is a JSON object whose entries replace those of the recipe.
    static CompiledModel open(const Path& file, const std::string& entries, const Path& layoutWorker, const Job& job);
    CompiledModel with(const std::string& entries, const Job& job) const;

    const Session& session() const { return *m_session; }

    Outcome explain(const ToolSettings& tools, const AccuracyGoal& goal, const Job& job) const;
    Outcome simulate(const Path& input, const Path& output, const ToolSettings& tools, const Job& job) const;
    Outcome evaluate(const ToolSettings& tools, const AccuracyGoal& goal, const Job& job) const;
    Outcome profile(const ToolSettings& tools, const Job& job) const;
    /// Its session is the best recipe's, and the recipes' paths start at the working folder.
    Outcome tune(const TuningSettings& settings, const Job& job) const;
    Outcome exportTo(const Path& folder, const ExportSettings& settings, const Job& job) const;
    Outcome rewrite(const Path& file, const Job& job) const;

    CompiledModel(const SessionPtr& asked, const Job& job);

private:
    Outcome assessed(const Answer& right, const ToolSettings& tools, const Job& job) const;

    /// Without the cure that the session may have got by default.
    SessionPtr m_asked;
    SessionPtr m_session;
};

} // namespace dg::python
