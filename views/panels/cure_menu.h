#pragma once

#include "views/document/document.h"

#include <QMenu>

// The cures for the selected layers, and for their module.
namespace dg {

class CureMenu : public QMenu {
    Q_OBJECT
public:
    explicit CureMenu(Document& document, QWidget* parent = nullptr);

private:
    using Names = std::vector<std::string>;

    void refresh();
    void addCures(QMenu& menu, const Names& pins, const QString& prefix);
    /// For a cure that takes numbers, such as "range:-1:4".
    void askFor(const std::string& kind, const Names& pins, const QString& question, const QString& suggestion);

    Document& m_document;
};

} // namespace dg
