#pragma once

#include "engine/report/tables.h"
#include "views/document/document.h"

#include <QTreeWidget>

namespace dg {

/// Rows of plain text. A row that stands for nodes selects them.
class ResultTable : public QTreeWidget {
    Q_OBJECT

public:
    ResultTable(Document& document, const char* name, const QString& title);

    /// `keys` has an entry for each row, or none.
    void present(const Table& table, const QString& whenEmpty, std::vector<NodeKeys> keys = {});

signals:
    void rowPicked(int row);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    QString m_whenEmpty;
    std::vector<NodeKeys> m_keys;
};

} // namespace dg
