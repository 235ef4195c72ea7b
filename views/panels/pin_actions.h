#pragma once

#include "views/document/document.h"

#include <QAction>

namespace dg {

/// "Keep on CPU" for the selected op, and for all of its kind. Menus and the inspector share them.
class PinActions : public QObject {
    Q_OBJECT
public:
    explicit PinActions(Document& document);

    QAction node, kind;

private:
    void refresh();
    void apply(const std::string& pin, bool ofKind, bool pinned);
    std::vector<std::string> pinsOnSelection(bool ofKind) const;
    const Node* selectedOp() const;

    Document& m_document;
};

} // namespace dg
