#include "views/panels/table_model.h"

#include "engine/support/text.h"
#include "views/document/message.h"
#include "views/look/glossary.h"

#include <QTextDocument>

namespace dg {
namespace {

/// A longer cell may be cut off, so it is also its own tooltip.
constexpr size_t kShortCell = 30;

} // namespace

void TableModel::setTable(Table table) {
    beginResetModel();
    m_table = std::move(table);
    m_colours.clear();
    m_ticks.clear();
    m_columnHelp.clear();
    endResetModel();
}

void TableModel::setColour(int row, int column, const QColor& colour) {
    m_colours[{row, column}] = colour;
    emit dataChanged(index(row, column), index(row, column), {Qt::ForegroundRole});
}

void TableModel::setTicked(int row, bool ticked) {
    m_ticks[row] = ticked;
    emit dataChanged(index(row, 0), index(row, 0), {Qt::CheckStateRole});
}

int TableModel::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(m_table.rows.size());
}

int TableModel::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(m_table.columns.size());
}

QVariant TableModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid()) return {};
    const std::string& cell = m_table.rows[index.row()][index.column()];
    const std::pair place(index.row(), index.column());
    if (role == Qt::DisplayRole) return qt(printable(cell));
    if (role == Qt::ToolTipRole && cell.size() > kShortCell)
        return Qt::convertFromPlainText(qt(cell), Qt::WhiteSpaceNormal);
    if (role == Qt::ForegroundRole && m_colours.contains(place)) return m_colours.at(place);
    if (role == Qt::CheckStateRole && hasCheckBox(index))
        return static_cast<int>(m_ticks.at(index.row()) ? Qt::Checked : Qt::Unchecked);
    return {};
}

QVariant TableModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation != Qt::Horizontal || section < 0 || section >= columnCount()) return {};
    if (role == Qt::DisplayRole) return qt(printable(m_table.columns[section]));
    if (role == Qt::ToolTipRole)
        return m_columnHelp.contains(section) ? m_columnHelp.at(section) : meaningOf(qt(m_table.columns[section]));
    return {};
}

Qt::ItemFlags TableModel::flags(const QModelIndex& index) const {
    return QAbstractTableModel::flags(index).setFlag(Qt::ItemIsUserCheckable, hasCheckBox(index));
}

bool TableModel::setData(const QModelIndex& index, const QVariant& value, int role) {
    if (role != Qt::CheckStateRole || !hasCheckBox(index)) return false;
    const bool on = value.toInt() == Qt::Checked;
    setTicked(index.row(), on);
    emit ticked(index.row(), on);
    return true;
}

} // namespace dg
