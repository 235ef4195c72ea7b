#pragma once

#include "engine/session/session.h"
#include "views/document/latest_job.h"

// The part of a document that writes files. They are written in turn, and a later one cancels none.
namespace dg {

class Document;

class FileWriter : public QObject {
    Q_OBJECT
public:
    explicit FileWriter(Document& document) : m_document(document) {}

    /// Cures the model first, if it is not right. The tools are always the document's.
    void exportTo(const Path& folder, ExportSettings settings = {});
    /// Runs the file as it is stored.
    void runAndSave(const Path& input, const Path& output);
    /// For a file with several programs.
    void exportEachMethod(const Path& folder);
    using PyTorchExport = Export (Session::*)(const Path&, const AccuracyGoal&, const Job&) const;
    /// Cures the model first, if it is not right.
    void exportForPyTorch(const Path& file, PyTorchExport write);
    /// Announces the outcome.
    bool save(const Path& path, ByteView bytes);
    /// `make` runs off the UI thread.
    void saveWhenMade(const Path& path, const std::function<std::string(const Job&)>& make);

    bool isWriting() const { return m_job.isRunning(); }
    LatestJob& job() { return m_job; }

signals:
    /// Nothing was written, for the reason in `right`.
    void exportRefused(const dg::Path& folder, const dg::ExportSettings& settings, const dg::Answer& right);

private:
    void announceWritten(const Path& path);
    void announceExport(const Export& written, const Path& folder, bool wasCured);

    Document& m_document;
    LatestJob m_job;
};

} // namespace dg
