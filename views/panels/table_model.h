#pragma once

#include "engine/report/tables.h"

#include <QAbstractTableModel>
#include <QColor>

// One of the engine's tables as an item model. It only adapts: the cells are the ones that the command line prints.
namespace dg {

class TableModel : public QAbstractTableModel {
    Q_OBJECT
public:
    using QAbstractTableModel::QAbstractTableModel;

    /// Drops the colours, ticks and help of the table before.
    void setTable(Table table);
    void setColour(int row, int column, const QColor& colour);
    /// Gives the row a check box, if it has none. This does not emit `ticked`.
    void setTicked(int row, bool ticked);
    void setColumnHelp(int column, const QString& help) { m_columnHelp[column] = help; }

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
    Qt::ItemFlags flags(const QModelIndex& index) const override;
    bool setData(const QModelIndex& index, const QVariant& value, int role) override;

signals:
    /// By the user.
    void ticked(int row, bool on);

private:
    bool hasCheckBox(const QModelIndex& index) const { return index.column() == 0 && m_ticks.contains(index.row()); }

    Table m_table;
    std::map<std::pair<int, int>, QColor> m_colours;
    std::map<int, bool> m_ticks;
    std::map<int, QString> m_columnHelp;
};

} // namespace dg
