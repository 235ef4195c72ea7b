#include "views/document/scene_setter.h"

namespace dg {

SceneSetter::SceneSetter(Document& document) : m_document(document) {
    connect(&document, &Document::closed, this, &SceneSetter::left);
    connect(&document, &Document::modelChanged, this, [this] {
        if (m_waits == Waits::Model && m_document.model()->path == m_scene.project.model) m_waits = Waits::Compilation;
        else emit left();
    });
    connect(&document, &Document::compilationChanged, this, &SceneSetter::showStep);
    connect(&document.browser(), &StepBrowser::diagramChanged, this, &SceneSetter::selectNodes);
}

void SceneSetter::start(const LessonScene& scene) {
    if (m_waits != Waits::Model && m_document.model() && m_document.model()->path == scene.project.model) {
        changeTo(scene, {});
        return m_document.undoStack().clear();
    }
    m_scene = scene;
    m_waits = Waits::Model;
    m_document.open(scene.project.model, scene.project.recipe);
}

void SceneSetter::changeTo(const LessonScene& scene, const QString& description) {
    if (m_waits == Waits::Model) return start(scene);
    m_scene = scene;
    m_waits = Waits::Compilation;
    m_document.setRecipe(scene.project.recipe, description);
    showStep();
}

void SceneSetter::showStep() {
    const CompilationPtr& compilation = m_document.compilation();
    if (m_waits != Waits::Compilation || !compilation || compilation->recipe != m_scene.project.recipe) return;
    m_waits = Waits::Diagram;
    emit panelsWanted(m_scene);
    if (compilation->step(m_scene.step)) m_document.browser().showStep(m_scene.step);
    else
        m_document.announce(Message::Kind::Warning,
                            tr("The lesson names a step %1, which this target lacks.").arg(qt(m_scene.step)));
    m_document.browser().setFolding({.expandAll = m_scene.opensClusters, .unfoldsAll = true});
    if (m_scene.simulates) m_document.runs().simulate({});
}

void SceneSetter::selectNodes() {
    if (m_waits != Waits::Diagram) return;
    m_waits = Waits::Nothing;
    const Graph& graph = *m_document.browser().diagram()->graph;
    NodeKeys keys;
    for (const std::string& name : m_scene.selection)
        if (!keys.emplace_back(NodeKey::named(name, graph)).in(graph))
            m_document.announce(Message::Kind::Warning,
                                tr("The lesson names a node %1, which this step lacks.").arg(qt(name)));
    m_document.browser().selectAll({});
    m_document.browser().selectAll(keys);
}

} // namespace dg
