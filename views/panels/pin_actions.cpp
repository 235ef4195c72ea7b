#include "views/panels/pin_actions.h"

#include "engine/analysis/node_details.h"
#include "engine/partition/pins.h"
#include "engine/support/text.h"

namespace dg {

PinActions::PinActions(Document& document) : m_document(document) {
    node.setText(tr("Keep on CPU"));
    node.setObjectName("pinNode");
    node.setShortcut(tr("Ctrl+K"));
    kind.setObjectName("pinKind");
    kind.setShortcut(tr("Ctrl+Shift+K"));
    for (QAction* action : {&node, &kind}) {
        action->setCheckable(true);
        connect(action, &QAction::triggered, this, [this, action](bool pinned) {
            const Node* op = selectedOp();
            if (op)
                apply(action == &kind ? fmt::format("{}{}", kOpPinPrefix, op->shortOpName()) : op->name,
                      action == &kind, pinned);
        });
    }
    for (const auto changed : {&Document::selectionChanged, &Document::diagramChanged, &Document::recipeChanged})
        connect(&document, changed, this, &PinActions::refresh);
    refresh();
}

const Node* PinActions::selectedOp() const {
    const Node* selected = m_document.selectedNode();
    const Node* op = selected && m_document.compilation()
                         ? judgedOp(*m_document.compilation(), *m_document.diagram(), *selected)
                         : nullptr;
    return op && isCompute(*op) ? op : nullptr;
}

std::vector<std::string> PinActions::pinsOnSelection(bool ofKind) const {
    std::vector<std::string> pins;
    if (const Node* op = selectedOp())
        for (const std::string& pin : m_document.recipe().cpu)
            if (pin.starts_with(kOpPinPrefix) == ofKind &&
                pinMatches(pin, m_document.compilation()->partitioning().graph(), *op))
                pins.push_back(pin);
    return pins;
}

void PinActions::apply(const std::string& pin, bool ofKind, bool pinned) {
    if (pinned) return m_document.setPinned(pin, true);
    for (const std::string& held : pinsOnSelection(ofKind)) m_document.setPinned(held, false);
}

void PinActions::refresh() {
    const Node* op = selectedOp();
    kind.setText(op ? tr("Keep every %1 on CPU").arg(qt(printable(op->shortOpName())).replace('&', "&&"))
                    : tr("Keep every op of its kind on CPU"));
    for (QAction* action : {&node, &kind}) {
        action->setEnabled(op != nullptr);
        action->setChecked(!pinsOnSelection(action == &kind).empty());
    }
}

} // namespace dg
