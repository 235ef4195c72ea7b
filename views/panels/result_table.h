#pragma once

#include "views/document/document.h"
#include "views/panels/table_model.h"

#include <QTreeView>

// The view of a table of results. A row that stands for nodes selects them.
namespace dg {

class ResultTable : public QTreeView {
    Q_OBJECT

public:
    ResultTable(Document& document, const char* name, const QString& title);

    /// `keys` has an entry for each row, or none.
    void present(Table table, const QString& whenEmpty, std::vector<NodeKeys> keys = {});

    TableModel& rows() { return m_rows; }
    int rowCount() const { return m_rows.rowCount(); }
    QString text(int row, int column) const { return m_rows.index(row, column).data().toString(); }
    /// Without picking it.
    void setCurrentRow(int row);

signals:
    void rowPicked(int row);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    void pick(const QModelIndex& index);

    Document& m_document;
    TableModel m_rows;
    QString m_whenEmpty;
    std::vector<NodeKeys> m_keys;
    bool m_isFollowing = false;
};

} // namespace dg
