#include "views/document/file_writer.h"

#include "engine/support/text.h"
#include "views/document/document.h"

namespace dg {

bool FileWriter::save(const Path& path, ByteView bytes) {
    const auto written = attempt([&] { writeFile(path, bytes); });
    if (written) m_document.announce(Message::Kind::Note, tr("Wrote %1.").arg(qt(path.string())));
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
    saveWhenMade(output, [session = m_document.session(), input](const Job& job) {
        return std::string(asText(writeNpz(asOutputs(session->run(input, job)))));
    });
}

void FileWriter::exportTo(const Path& folder, ExportSettings settings) {
    settings.tools = m_document.toolSettings;
    const SessionPtr session = m_document.session();
    const auto work = [session, folder, settings](const Job& job) {
        // The samples may have changed on disk since it was compiled.
        return session->withRecipe(session->recipe())->exportTo(folder, settings, job);
    };
    m_job.enqueue(tr("Exporting"), work, [this, session, folder, settings](const Result<Export>& written) {
        if (!written) return m_document.announce(written.error());
        announceExport(*written, folder);
        if (written->isRefused() && session == m_document.session())
            emit exportRefused(folder, settings, written->assessment.right);
        if (!written->isRefused() && session == m_document.shownSession()) m_document.setVendorRun(written->vendor);
    });
}

void FileWriter::announceExport(const Export& written, const Path& folder) {
    if (written.isRefused())
        return m_document.announce(Message::Kind::Error,
                                   tr("Not exported. %1").arg(qt(written.assessment.right.message)));
    const std::string names = join(written.files, ", ", [](const Path& file) { return file.filename().string(); });
    m_document.announce(
        written.vendor.missing.empty() ? Message::Kind::Note : Message::Kind::Warning,
        tr("Wrote %1 to %2. %3").arg(qt(names), qt(folder.string()), qt(join(written.notes, " "))).trimmed());
}

} // namespace dg
