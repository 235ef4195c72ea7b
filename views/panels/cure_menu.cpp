#include "views/panels/cure_menu.h"
#include "engine/accuracy/trace.h"
#include "engine/diagram/node_details.h"
#include "engine/pipeline/cures.h"
#include "engine/support/text.h"

#include <QApplication>
#include <QInputDialog>

namespace dg {
namespace {

std::vector<std::string> entriesFor(std::vector<std::string> pins, const std::string& cure) {
    for (std::string& pin : pins) pin += "=" + cure;
    return pins;
}

/// The node of the annotated graph that a cure must name.
const Node* layerFor(const Document& document, const Graph& annotated, const Node& node) {
    const Node* op = judgedOp(*document.compilation(), *document.browser().diagram(), node);
    const Node* layer = NodeKey::of(op ? *op : node).in(annotated);
    return layer && !layer->is(kConstant) ? layer : nullptr;
}

} // namespace

CureMenu::CureMenu(Document& document, QWidget* parent) : QMenu(tr("&Cure"), parent), m_document(document) {
    setObjectName("cures");
    // Queued, because an action that changes the recipe would otherwise be deleted while it runs.
    connect(&document.browser(), &StepBrowser::selectionChanged, this, &CureMenu::refresh, Qt::QueuedConnection);
    connect(&document.browser(), &StepBrowser::diagramChanged, this, &CureMenu::refresh, Qt::QueuedConnection);
    refresh();
}

void CureMenu::refresh() {
    qDeleteAll(findChildren<QMenu*>(Qt::FindDirectChildrenOnly));
    clear();
    const Step* annotated = m_document.compilation() ? m_document.compilation()->step(StepKind::Annotate) : nullptr;
    Names pins;
    std::string module;
    for (const Node* node : annotated ? m_document.browser().selectedNodes() : std::vector<const Node*>()) {
        const Node* layer = layerFor(m_document, *annotated->state.graph, *node);
        if (layer) pins.push_back(layer->name);
        if (layer && pins.size() == 1 && !layer->origins.empty())
            module = annotated->state.graph->origin(layer->origins.front()).module;
    }
    menuAction()->setEnabled(!pins.empty());
    if (pins.empty()) return;
    addCures(*this, pins, "cure:");
    if (module.empty()) return;
    module = module.substr(0, module.rfind('.'));
    addSeparator();
    addCures(*addMenu(tr("All of module %1").arg(qt(printable(module)).replace('&', "&&"))),
             {std::string(kModulePinPrefix) + module}, "moduleCure:");
}

void CureMenu::addCures(QMenu& menu, const Names& pins, const QString& prefix) {
    const auto add = [&](const std::string& name, const QString& text, const std::function<void()>& choose = nullptr) {
        Names held = m_document.recipe().cures;
        std::erase_if(held, [&](const std::string& entry) {
            return std::ranges::none_of(entriesFor(pins, name), [&](const std::string& own) {
                return entry == own || entry.starts_with(own + ":");
            });
        });
        QAction* action = menu.addAction(text, this, [=, this](bool on) {
            if (on && choose) choose();
            else m_document.setCures(on ? entriesFor(pins, name) : held, on);
        });
        action->setObjectName(prefix + qt(name));
        action->setCheckable(true);
        action->setChecked(!held.empty());
        return action;
    };
    add("float", tr("Leave in &Float"));
    add("int16", tr("&16-Bit Result"))
        ->setEnabled(m_document.compilation()->flow.quantization->wideActivations.has_value());
    add("int4", tr("&4-Bit Weights"))
        ->setEnabled(m_document.compilation()->flow.quantization->narrowWeights.has_value());
    add("per-channel", tr("Per-&Channel Weights"));
    menu.addSeparator();
    add("minmax", tr("Range by &Min and Max"), [=, this] { m_document.setObserver(pins, "minmax"); });
    add("histogram", tr("Range by &Histogram"), [=, this] { m_document.setObserver(pins, "histogram"); });
    add("least-error", tr("Range by &Least Error"), [=, this] { m_document.setObserver(pins, "least-error"); });
    add("percentile", tr("Range by &Percentile…"),
        [=, this] { askFor("percentile", pins, tr("Keep values up to this percentile, at each end:"), "99.9"); });
    add("range", tr("&Type a Range…"), [=, this] {
        const LayerAccuracy* layer = m_document.runs().selectedLayer();
        const Range now = layer && layer->quant ? rangeOf(*layer->quant) : Range{-1, 1};
        askFor("range", pins, tr("The lowest and the highest value:"),
               qt(fmt::format("{:.4g} to {:.4g}", now.min, now.max)));
    });
}

void CureMenu::askFor(const std::string& kind, const Names& pins, const QString& question, const QString& suggestion) {
    auto* dialog = new QInputDialog(parentWidget()->window());
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setLabelText(question);
    dialog->setTextValue(suggestion);
    connect(dialog, &QInputDialog::textValueSelected, this, [=, this](QString text) {
        const auto numbers = split(text.replace("to", " ").replace(", ", " ").replace(':', ' ').toStdString(), ' ');
        const std::string name = kind + ":" + join(numbers, ":");
        if (const auto cure = attempt([&] { return Cure::named(name); })) m_document.setObserver(pins, name);
        else m_document.announce(cure.error());
    });
    connect(dialog, &QDialog::finished, this, &CureMenu::refresh, Qt::QueuedConnection);
    dialog->open();
}

} // namespace dg
