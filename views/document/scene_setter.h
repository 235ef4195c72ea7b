#pragma once

#include "views/document/document.h"

// Takes a document to a lesson's scene: its model, then its recipe, its step and its selection.
namespace dg {

class SceneSetter : public QObject {
    Q_OBJECT
public:
    explicit SceneSetter(Document& document);

    /// A page's recipe is not the reader's work, so it leaves nothing to undo or to save.
    void start(const LessonScene& scene);
    /// For a scene with the same model. Undo brings back what the reader had.
    void changeTo(const LessonScene& scene, const QString& description);
    void stop() { m_waits = Waits::Nothing; }
    /// Until then, the document's compilation may be another page's.
    bool hasModel() const { return m_waits != Waits::Model; }

signals:
    void panelsWanted(const dg::LessonScene& scene);
    /// The user has opened a model that is not the scene's.
    void left();

private:
    enum class Waits { Nothing, Model, Compilation, Diagram };

    void showStep();
    void selectNodes();

    Document& m_document;
    LessonScene m_scene;
    Waits m_waits = Waits::Nothing;
};

} // namespace dg
