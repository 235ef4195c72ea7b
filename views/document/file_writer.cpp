#include "views/document/file_writer.h"

#include "engine/support/text.h"
#include "views/document/document.h"

namespace dg {

bool FileWriter::save(const Path& path, ByteView bytes) {
    const auto written = attempt([&] { writeFile(path, bytes); });
    if (written) announceWritten(path);
    else m_document.announce(written.error());
    return written.has_value();
}

void FileWriter::saveWhenMade(const Path& path, const std::function<std::string(const Job&)>& make) {
    m_job.enqueue(tr("Writing"), make, [this, path](const Result<std::string>& text) {
        if (text) save(path, asBytes(*text));
        else m_document.announce(text.error());
    });
}

void FileWriter::runAndSave(const Path& input, const Path& output) {
    m_job.enqueue(
        tr("Running"),
        [session = m_document.session(), input, output](const Job& job) { session->runInto(input, output, job); },
        [this, output](const Result<void>& result) {
            if (result) announceWritten(output);
            else m_document.announce(result.error());
        });
}

void FileWriter::exportTo(const Path& folder, ExportSettings settings) {
    settings.tools = m_document.toolSettings;
    const SessionPtr session = m_document.session();
    using Outcome = std::pair<Recipe, Export>;
    const auto work = [session, folder, settings](const Job& job) {
        // The samples may have changed on disk since it was compiled.
        const SessionPtr cured = session->withRecipe(session->recipe())->curedUnlessRight(settings.goal, job);
        ExportSettings checked = settings;
        checked.right = cured->rightness(settings.goal, job);
        return Outcome(cured->recipe(), cured->exportTo(folder, checked, job));
    };
    m_job.enqueue(tr("Exporting"), work, [this, session, folder, settings](const Result<Outcome>& outcome) {
        if (!outcome) return m_document.announce(outcome.error());
        const auto& [recipe, written] = *outcome;
        const bool isCurrent = session == m_document.session(), wasCured = recipe != session->recipe();
        // The window then shows the program that was written.
        if (isCurrent && wasCured) m_document.cureModel();
        announceExport(written, folder, wasCured);
        if (written.isRefused() && isCurrent) emit exportRefused(folder, settings, written.assessment.right);
        if (!written.isRefused() && !wasCured && session == m_document.shownSession())
            m_document.costs().setVendorRun(written.vendor);
    });
}

void FileWriter::exportEachMethod(const Path& folder) {
    const auto work = [session = m_document.session(), folder, tools = m_document.toolSettings](const Job& job) {
        return session->exportEachMethod(folder, {.tools = tools}, job).back();
    };
    m_job.enqueue(tr("Exporting"), work, [this, folder](const Result<Export>& last) {
        if (!last) m_document.announce(last.error());
        else if (last->isRefused()) announceExport(*last, folder, /*wasCured=*/false);
        else announceWritten(last->files.back());
    });
}

void FileWriter::exportForPyTorch(const Path& file, PyTorchExport write) {
    const SessionPtr session = m_document.session();
    using Outcome = std::pair<bool, Export>;
    const auto work = [session, file, write](const Job& job) {
        const SessionPtr cured = session->curedUnlessRight({}, job);
        return Outcome(cured != session, std::invoke(write, *cured, file, AccuracyGoal(), job));
    };
    m_job.enqueue(tr("Exporting"), work, [this, session, file](const Result<Outcome>& outcome) {
        if (!outcome) return m_document.announce(outcome.error());
        auto [wasCured, written] = *outcome;
        if (wasCured && session == m_document.session()) m_document.cureModel();
        if (!written.notes.empty()) written.notes = {"Not carried over: " + join(written.notes, "; ") + "."};
        announceExport(written, file.parent_path(), wasCured);
    });
}

void FileWriter::announceWritten(const Path& path) {
    m_document.announce(Message::Kind::Note, tr("Wrote %1.").arg(qt(path.string())));
}

void FileWriter::announceExport(const Export& written, const Path& folder, bool wasCured) {
    if (written.isRefused())
        return m_document.announce(Message::Kind::Error,
                                   tr("Not exported. %1").arg(qt(written.assessment.right.message)));
    const std::string names = join(written.files, ", ", [](const Path& file) { return file.filename().string(); });
    std::vector<std::string> notes = written.notes;
    if (wasCured) notes.insert(notes.begin(), "It was not right as it was. Cure: " + written.assessment.cure);
    m_document.announce(written.vendor.missing.empty() ? Message::Kind::Note : Message::Kind::Warning,
                        tr("Wrote %1 to %2. %3").arg(qt(names), qt(folder.string()), qt(join(notes, " "))).trimmed());
}

} // namespace dg
