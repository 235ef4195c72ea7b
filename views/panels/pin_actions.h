#pragma once

#include "views/document/document.h"

#include <QAction>

// The overrides for the selected ops. Menus and the inspector share them.
namespace dg {

class PinActions : public QObject {
    Q_OBJECT

public:
    explicit PinActions(Document& document);

    QList<QAction*> all() { return {&m_node, &m_kind, &m_module, &m_force, &m_drop}; }
    /// To compile only a part of the model.
    QList<QAction*> cuts() { return {&m_start, &m_stop}; }

private:
    using Names = std::vector<std::string>;

    void refresh();
    void apply(const QAction& action, bool on);
    Names Recipe::* listOf(const QAction& action) const;
    /// The pin that the action would add for an op; empty if it does not apply there.
    std::string pinFor(const QAction& action, const Node& op) const;
    /// The recipe's pins of the action's kind that take in the op.
    Names pinsOn(const QAction& action, const Node& op) const;
    std::vector<const Node*> selectedOps() const;

    Document& m_document;
    QAction m_node, m_kind, m_module, m_force, m_drop, m_start, m_stop;
};

} // namespace dg
