#include "views/panels/pin_actions.h"

#include "engine/diagram/node_details.h"
#include "engine/support/text.h"

namespace dg {

PinActions::PinActions(Document& document) : m_document(document) {
    for (const auto& [action, name, keys] : {std::tuple(&m_node, "pinNode", "Ctrl+K"),
                                             {&m_kind, "pinKind", "Ctrl+Shift+K"},
                                             {&m_module, "pinModule", "Ctrl+M"},
                                             {&m_force, "force", ""},
                                             {&m_drop, "dropPartition", ""},
                                             {&m_start, "startAt", ""},
                                             {&m_stop, "stopAt", ""}}) {
        action->setObjectName(name);
        action->setShortcut(tr(keys));
        action->setCheckable(true);
        connect(action, &QAction::triggered, this, [this, chosen = action](bool on) { apply(*chosen, on); });
    }
    m_force.setText(tr("Force past the hardware's limit"));
    m_drop.setText(tr("Run its whole partition on CPU"));
    m_start.setText(tr("Start the model here"));
    m_stop.setText(tr("Stop the model here"));
    connect(&document.browser(), &StepBrowser::selectionChanged, this, &PinActions::refresh);
    connect(&document.browser(), &StepBrowser::diagramChanged, this, &PinActions::refresh);
    connect(&document, &Document::recipeChanged, this, &PinActions::refresh);
    refresh();
}

std::vector<const Node*> PinActions::selectedOps() const {
    std::vector<const Node*> ops;
    if (!m_document.compilation()) return ops;
    for (const Node* node : m_document.browser().selectedNodes())
        if (const Node* op = judgedOp(*m_document.compilation(), *m_document.browser().diagram(), *node);
            op && isCompute(*op))
            ops.push_back(op);
    return ops;
}

PinActions::Names Recipe::* PinActions::listOf(const QAction& action) const {
    if (&action == &m_force) return &Recipe::forced;
    if (&action == &m_start) return &Recipe::startAt;
    if (&action == &m_stop) return &Recipe::stopAt;
    return &action == &m_drop ? &Recipe::dropped : &Recipe::cpu;
}

std::string PinActions::pinFor(const QAction& action, const Node& op) const {
    const Partitioning& partitioning = m_document.compilation()->partitioning();
    const Refusals& refusals = partitioning.refusals[op.id];
    if (&action == &m_kind) return fmt::format("{}{}", kOpPinPrefix, op.shortOpName());
    if (&action == &m_module) {
        // A layer's own module is the layer itself, so this takes the one around it.
        const std::string path = op.origins.empty() ? "" : partitioning.graph().origin(op.origins.front()).module;
        return path.empty() ? "" : fmt::format("{}{}", kModulePinPrefix, path.substr(0, path.rfind('.')));
    }
    // A cut is made before any pass, so it goes by the model's own names.
    if (&action == &m_start || &action == &m_stop)
        return op.origins.empty() ? "" : partitioning.graph().origin(op.origins.front()).name;
    if (&action == &m_force) return canBeForced(refusals) ? op.name : "";
    return &action == &m_drop && !refusals.empty() ? "" : op.name;
}

PinActions::Names PinActions::pinsOn(const QAction& action, const Node& op) const {
    Names pins = m_document.recipe().*listOf(action);
    std::erase_if(pins, [&](const std::string& pin) {
        const QAction* owner = &m_node;
        if (pin.starts_with(kOpPinPrefix)) owner = &m_kind;
        if (pin.starts_with(kModulePinPrefix)) owner = &m_module;
        const bool belongsToAnother = listOf(action) == &Recipe::cpu && owner != &action;
        return belongsToAnother || !pinMatches(pin, m_document.compilation()->partitioning().graph(), op);
    });
    return pins;
}

void PinActions::apply(const QAction& action, bool on) {
    Recipe recipe = m_document.recipe();
    Names& list = recipe.*listOf(action);
    if (on && cuts().contains(&action)) list.clear();
    for (const Node* op : selectedOps()) {
        for (const std::string& held : on ? Names{pinFor(action, *op)} : pinsOn(action, *op)) {
            std::erase(list, held);
            if (on && !held.empty()) list.push_back(held);
        }
    }
    m_document.setRecipe(recipe, on ? action.text() : tr("Release"));
}

void PinActions::refresh() {
    const auto ops = selectedOps();
    const auto plain = [](std::string_view text) { return qt(printable(text)).replace('&', "&&"); };
    const std::string module = ops.empty() ? "" : pinFor(m_module, *ops[0]);
    m_node.setText(ops.size() > 1 ? tr("Keep these %1 on CPU").arg(ops.size()) : tr("Keep on CPU"));
    m_kind.setText(ops.empty() ? tr("Keep every op of its kind on CPU")
                               : tr("Keep every %1 on CPU").arg(plain(ops[0]->shortOpName())));
    m_module.setText(module.empty() ? tr("Keep its module on CPU")
                                    : tr("Keep module %1 on CPU").arg(plain(module.substr(kModulePinPrefix.size()))));
    for (QAction* action : all() + cuts()) {
        const bool held =
            !ops.empty() && std::ranges::none_of(ops, [&](const Node* op) { return pinsOn(*action, *op).empty(); });
        action->setChecked(held);
        action->setEnabled(held ||
                           std::ranges::any_of(ops, [&](const Node* op) { return !pinFor(*action, *op).empty(); }));
    }
}

} // namespace dg
