#pragma once

#include "views/document/document.h"
#include "views/panels/table_model.h"

#include <QSortFilterProxyModel>
#include <QTreeView>

// The view of a table of results. It sorts and filters, and a row that stands for nodes selects them. Rows are
// counted as in the table that was presented.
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
    void setFilter(const QString& text) { m_shown->setFilterFixedString(text); }
    /// The rows on show, with tabs between the cells.
    QString asText() const;

signals:
    void rowPicked(int row);

protected:
    void showEvent(QShowEvent*) override { scrollTo(currentIndex(), PositionAtCenter); }
    void paintEvent(QPaintEvent* event) override;

private:
    void pick(const QModelIndex& index);

    Document& m_document;
    TableModel m_rows;
    QSortFilterProxyModel* m_shown;
    QString m_whenEmpty;
    std::vector<NodeKeys> m_keys;
    bool m_isFollowing = false;
};

} // namespace dg
