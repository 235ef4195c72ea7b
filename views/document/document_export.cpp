// The part of the document that writes files.
#include "engine/containers/npy.h"
#include "engine/simulate/interpreter.h"
#include "engine/support/text.h"
#include "views/document/document.h"

namespace dg {

bool Document::save(const Path& path, ByteView bytes) {
    if (failed(attempt([&] { writeFile(path, bytes); }))) return false;
    announce(Message::Kind::Note, tr("Wrote %1.").arg(qt(path.string())));
    return true;
}

void Document::saveWhenMade(const Path& path, const std::function<std::string(const Job&)>& make) {
    m_writing.enqueue(
        tr("Writing"), [make](const Job& job) { return attempt([&] { return make(job); }); },
        [this, path](const Result<std::string>& text) {
            if (!failed(text)) save(path, asBytes(*text));
        });
}

void Document::runVendorTool() {
    m_estimating.restart(
        tr("Starting the vendor's tool"),
        [compilation = m_compilation, settings = toolSettings](const Job& job) {
            return attempt([&] { return dg::runVendorTool(*compilation, settings, job); });
        },
        [this](const Result<VendorRun>& run) {
            if (failed(run)) return;
            if (!run->missing.empty()) announce(Message::Kind::Warning, qt(run->missing));
            m_vendorRun = *run;
            emit vendorRunChanged();
        });
}

void Document::runAndSave(const Path& input, const Path& output) {
    saveWhenMade(output, [model = m_model, input, images = m_recipe.images](const Job& job) {
        if (!model->isArtifact && !model->obstacle.empty()) reject("cannot run: {}", model->obstacle);
        const Tensors outputs = run(*model->graph, readInputs(*model, input, images), {}, job);
        return std::string(asText(writeNpz(asOutputs(outputs))));
    });
}

void Document::exportTo(const Path& folder, ExportSettings settings) {
    settings.tools = toolSettings;
    // The compilation on show may lag behind the recipe.
    const auto work = [model = m_model, recipe = m_recipe, shown = m_lastGood, folder, settings](const Job& job) {
        return compile(model, recipe, shown, job).and_then([&](const CompilationPtr& compilation) {
            return attempt([&] { return exportArtifacts(*compilation, folder, settings, job); });
        });
    };
    const auto done = [this, folder, settings, model = m_model, recipe = m_recipe](const Result<Export>& written) {
        if (failed(written)) return;
        if (written->isRefused()) {
            announce(Message::Kind::Error, tr("Not exported. %1").arg(qt(written->assessment.right.message)));
            if (model == m_model && recipe == m_recipe) emit exportRefused(folder, settings, written->assessment.right);
            return;
        }
        const std::string names = join(written->files, ", ", [](const Path& file) { return file.filename().string(); });
        announce(written->vendor.missing.empty() ? Message::Kind::Note : Message::Kind::Warning,
                 tr("Wrote %1 to %2. %3").arg(qt(names), qt(folder.string()), qt(join(written->notes, " "))).trimmed());
        if (!m_compilation || m_compilation->opened != model || m_compilation->recipe != recipe) return;
        m_vendorRun = written->vendor;
        emit vendorRunChanged();
    };
    m_writing.enqueue(tr("Exporting"), work, done);
}

} // namespace dg
