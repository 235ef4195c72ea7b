#include "views/document/project_file.h"

#include <QCryptographicHash>
#include <QDateTime>
#include <QDir>
#include <QStandardPaths>

namespace dg {
namespace {

QFileInfo infoOf(const Path& path) { return QFileInfo(qt(path.string())); }

Path copyFor(const Path& model) {
    const QByteArray name =
        QCryptographicHash::hash(infoOf(model).absoluteFilePath().toUtf8(), QCryptographicHash::Sha1).toHex();
    return Path(QStandardPaths::writableLocation(QStandardPaths::GenericDataLocation).toStdString()) /
           "delegraph/unsaved" / (name.toStdString() + ".json");
}

QString stampOf(const Path& path) {
    return QString("%1 %2").arg(infoOf(path).size()).arg(infoOf(path).lastModified().toMSecsSinceEpoch());
}

} // namespace

ProjectFile::ProjectFile(Document& document) : m_document(document) {
    m_quiet.setSingleShot(true);
    m_quiet.setInterval(400);
    connect(&document, &Document::modelChanged, this, &ProjectFile::followModel);
    connect(&document, &Document::closed, this, [this] { m_path.clear(); });
    connect(&document.undoStack(), &QUndoStack::indexChanged, this, &ProjectFile::keepUnsavedChanges);
    // A file that is replaced, not rewritten, shows only in its folder.
    for (const auto changed : {&QFileSystemWatcher::fileChanged, &QFileSystemWatcher::directoryChanged})
        connect(&m_watcher, changed, this, [this] { m_quiet.start(); });
    connect(&m_quiet, &QTimer::timeout, this, &ProjectFile::reloadIfChanged);
}

void ProjectFile::open(const Project& project, const Path& file) {
    m_opening = {project.model, file};
    m_document.open(project.model, project.recipe);
}

void ProjectFile::followModel() {
    const Path model = m_document.model()->path;
    const auto opening = std::exchange(m_opening, std::nullopt);
    m_path = opening && opening->first == model ? opening->second : Path();
    if (opening) emit used(m_path.empty() ? model : m_path);
    m_stamp = stampOf(model);
    if (const QStringList old = m_watcher.files() + m_watcher.directories(); !old.empty()) m_watcher.removePaths(old);
    m_watcher.addPaths({infoOf(model).absoluteFilePath(), infoOf(model).absolutePath()});
    if (const auto unsaved = readRecipe(copyFor(model)); opening && unsaved)
        QTimer::singleShot(0, this, [this, recipe = *unsaved] { emit recoverable(recipe); });
}

bool ProjectFile::save(const Path& path) {
    const auto saved = attempt([&] {
        saveProject(path, {m_document.model()->path, m_document.recipe()}, m_path);
        return tr("Wrote %1.").arg(qt(path.string()));
    });
    m_document.announce(saved ? Message::Kind::Note : Message::Kind::Error, saved ? *saved : qt(saved.error().what()));
    if (!saved) return false;
    m_path = path;
    emit used(path);
    m_document.undoStack().setClean();
    discardUnsavedChanges();
    return true;
}

void ProjectFile::discardUnsavedChanges() {
    if (m_document.model()) QFile::remove(qt(copyFor(m_document.model()->path).string()));
    m_copy.clear();
}

void ProjectFile::keepUnsavedChanges() {
    if (!hasUnsavedChanges()) {
        if (!m_copy.empty()) QFile::remove(qt(std::exchange(m_copy, {}).string()));
        return;
    }
    m_copy = copyFor(m_document.model()->path);
    QDir().mkpath(qt(m_copy.parent_path().string()));
    const auto kept = attempt([&] {
        writeFile(m_copy, asBytes(recipeText(m_document.recipe(), m_copy.parent_path(), m_document.model()->path)));
    });
    if (!kept)
        m_document.announce(Message::Kind::Warning,
                            tr("Unsaved changes would not survive a crash: %1").arg(qt(kept.error().what())));
}

void ProjectFile::reloadIfChanged() {
    if (!m_document.model()) return;
    const Path model = m_document.model()->path;
    if (!infoOf(model).exists() || stampOf(model) == m_stamp) return;
    m_stamp = stampOf(model);
    m_watcher.addPath(infoOf(model).absoluteFilePath());
    m_document.reload();
}

} // namespace dg
