#pragma once

#include "views/document/document.h"

#include <QFileSystemWatcher>
#include <QTimer>

// Ties a document to the disk: its project file, a copy of unsaved changes, and a model that is exported again.
namespace dg {

class ProjectFile : public QObject {
    Q_OBJECT

public:
    explicit ProjectFile(Document& document);

    /// `file` is where it is saved, if anywhere.
    void open(const Project& project, const Path& file);
    const Path& path() const { return m_path; }
    bool hasUnsavedChanges() const { return m_document.model() && !m_document.undoStack().isClean(); }
    /// Announces a failure, and returns false.
    bool save(const Path& path);
    void discardUnsavedChanges();

signals:
    /// A project or a model has been opened, or a project saved.
    void used(const dg::Path& file);
    /// The model has just been opened, and these changes to its recipe were never saved or discarded.
    void recoverable(const dg::Recipe& recipe);

private:
    void followModel();
    void keepUnsavedChanges();
    void reloadIfChanged();

    Document& m_document;
    Path m_path;
    /// Of an `open` that has not ended yet.
    std::optional<std::pair<Path, Path>> m_opening;
    /// The copy that this window wrote.
    Path m_copy;
    QFileSystemWatcher m_watcher;
    /// An export writes in many pieces, so reading waits for a pause.
    QTimer m_quiet;
    QString m_stamp;
};

} // namespace dg
