// The module delegraph._engine, which _engine.pyi describes.
#include "app/python/calls.h"

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <atomic>

namespace dg::python {
namespace {

namespace nb = nanobind;
using ToolPaths = std::map<std::string, Path>;

/// Python watches and stops work from another thread, so the engine never has to call into it.
class Progress {
public:
    void cancel() { m_isCancelled = true; }

    std::pair<std::string, double> latest() const {
        const std::lock_guard lock(m_mutex);
        return m_latest;
    }

    /// Runs `work(job)` without the GIL.
    template <class Work> auto run(Work work) {
        const Job job{[this] { return m_isCancelled.load(); },
                      [this](const std::string& activity, double fraction) {
                          const std::lock_guard lock(m_mutex);
                          m_latest = {activity, fraction};
                      }};
        const nb::gil_scoped_release released;
        return valueOrThrow(attempt([&] { return work(job); }));
    }

private:
    std::atomic<bool> m_isCancelled = false;
    mutable std::mutex m_mutex;
    std::pair<std::string, double> m_latest{"", -1};
};

/// A model's names may be any bytes.
nb::str asPython(const std::string& text) {
    return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

void raiseByKind(const std::exception_ptr& thrown, void*) {
    try {
        std::rethrow_exception(thrown);
    } catch (const Error& error) {
        using enum Error::Kind;
        static const std::map<Error::Kind, const char*> names = {{Input, "InputError"},
                                                                 {Usage, "UsageError"},
                                                                 {Vendor, "VendorError"},
                                                                 {Cancelled, "Error"},
                                                                 {Bug, "InternalError"}};
        const nb::object type = nb::module_::import_("delegraph._errors").attr(names.at(error.kind()));
        PyErr_SetObject(type.ptr(), asPython(error.what()).ptr());
    }
}

void bindOutcome(nb::module_& module) {
    nb::class_<Outcome>(module, "Outcome")
        .def_ro("json", &Outcome::json)
        .def_ro("files", &Outcome::files)
        .def_ro("notes", &Outcome::notes)
        .def_prop_ro("text", [](const Outcome& self) { return asPython(self.text); })
        .def("html",
             [](const Outcome& self, Progress& progress) {
                 return asPython(progress.run([&](const Job& job) {
                     return self.session->glanceHtml(self.assessment, self.vendor, self.accuracy.get(), job);
                 }));
             })
        .def("model", [](const Outcome& self, Progress& progress) {
            return progress.run([&](const Job& job) { return CompiledModel(self.session, job); });
        });
}

void bindQuestions(nb::class_<CompiledModel>& type) {
    type.def("explain",
             [](const CompiledModel& self, const ToolPaths& tools, const AccuracyGoal& goal, Progress& progress) {
                 return progress.run([&](const Job& job) { return self.explain({.paths = tools}, goal, job); });
             })
        .def(
            "simulate",
            [](const CompiledModel& self, const std::optional<Path>& input, const Path& output, const ToolPaths& tools,
               Progress& progress) {
                return progress.run(
                    [&](const Job& job) { return self.simulate(input.value_or(""), output, {.paths = tools}, job); });
            },
            nb::arg("input").none(), nb::arg("output"), nb::arg("tools"), nb::arg("progress"))
        .def("evaluate",
             [](const CompiledModel& self, const ToolPaths& tools, const AccuracyGoal& goal, Progress& progress) {
                 return progress.run([&](const Job& job) { return self.evaluate({.paths = tools}, goal, job); });
             })
        .def("profile",
             [](const CompiledModel& self, const ToolPaths& tools, Progress& progress) {
                 return progress.run([&](const Job& job) { return self.profile({.paths = tools}, job); });
             })
        .def("tune", [](const CompiledModel& self, const ToolPaths& tools, const AccuracyGoal& goal, double seconds,
                        uint32_t seed, bool keepsEdges, const std::vector<std::string>& targets, Progress& progress) {
            const TuningSettings settings{goal, seconds, seed, keepsEdges, targets, {.paths = tools}};
            return progress.run([&](const Job& job) { return self.tune(settings, job); });
        });
}

void bindFiles(nb::class_<CompiledModel>& type) {
    type.def(
            "export",
            [](const CompiledModel& self, const Path& folder, const std::optional<Path>& converted,
               const ToolPaths& tools, Progress& progress) {
                const ExportSettings settings{.converted = converted.value_or(""), .tools = {.paths = tools}};
                return progress.run([&](const Job& job) { return self.exportTo(folder, settings, job); });
            },
            nb::arg("folder"), nb::arg("converted").none(), nb::arg("tools"), nb::arg("progress"))
        .def("rewrite",
             [](const CompiledModel& self, const Path& file, Progress& progress) {
                 return progress.run([&](const Job& job) { return self.rewrite(file, job); });
             })
        .def("project", [](const CompiledModel& self, const Path& folder) {
            return recipeText(self.session().recipe(), folder, self.session().module().path());
        });
}

} // namespace
} // namespace dg::python

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro takes it by value.
NB_MODULE(_engine, module) {
    using namespace dg;
    using namespace dg::python;
    nb::register_exception_translator(raiseByKind);
    // A notebook keeps its results until the interpreter is gone.
    nb::set_leak_warnings(false);
    module.attr("version") = DELEGRAPH_VERSION;
    module.def("targets", [] {
        std::vector<std::string> names;
        for (const Target& target : listedTargets()) names.push_back(target.name);
        return names;
    });
    nb::class_<Progress>(module, "Progress")
        .def(nb::init<>())
        .def("cancel", &Progress::cancel)
        .def("latest", [](const Progress& self) {
            const auto [activity, fraction] = self.latest();
            return std::pair(asPython(activity), fraction);
        });
    nb::class_<AccuracyGoal>(module, "Goal")
        .def(nb::init<std::optional<double>, std::optional<double>>(), nb::arg("min_sqnr").none(),
             nb::arg("max_top1_drop").none());
    bindOutcome(module);

    nb::class_<CompiledModel> model(module, "CompiledModel");
    model
        .def_static("open",
                    [](const Path& file, const std::string& entries, const Path& layoutWorker, Progress& progress) {
                        return progress.run(
                            [&](const Job& job) { return CompiledModel::open(file, entries, layoutWorker, job); });
                    })
        .def("replace", [](const CompiledModel& self, const std::string& entries, Progress& progress) {
            return progress.run([&](const Job& job) { return self.with(entries, job); });
        });
    bindQuestions(model);
    bindFiles(model);
}
