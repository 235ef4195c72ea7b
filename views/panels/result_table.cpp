#include "views/panels/result_table.h"

#include "views/canvas/theme.h"

#include <QPainter>
#include <QScopedValueRollback>
#include <QStyledItemDelegate>

namespace dg {

namespace {

class RowDelegate : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        return QStyledItemDelegate::sizeHint(option, index).expandedTo({0, option.fontMetrics.height() + 5});
    }

protected:
    /// Styles outline a check box in a darker window colour, which a dark palette hides.
    void initStyleOption(QStyleOptionViewItem* option, const QModelIndex& index) const override {
        QStyledItemDelegate::initStyleOption(option, index);
        if (const Theme theme(option->palette); theme.dark) option->palette.setColor(QPalette::Window, theme.text);
    }
};

} // namespace

ResultTable::ResultTable(Document& document, const char* name, const QString& title) : m_document(document) {
    setModel(&m_rows);
    setItemDelegate(new RowDelegate(this));
    setObjectName(name);
    setAccessibleName(title);
    setRootIsDecorated(false);
    setUniformRowHeights(true);
    setFrameShape(QFrame::NoFrame);
    connect(this, &QTreeView::clicked, this, &ResultTable::pick);
    connect(selectionModel(), &QItemSelectionModel::selectionChanged, this,
            [this] { pick(selectedIndexes().value(0)); });
}

void ResultTable::pick(const QModelIndex& index) {
    if (!index.isValid() || m_isFollowing) return;
    const int row = index.row();
    if (row < std::ssize(m_keys) && !m_keys[row].empty()) m_document.browser().selectAll(m_keys[row]);
    emit rowPicked(row);
}

void ResultTable::setCurrentRow(int row) {
    const QScopedValueRollback following(m_isFollowing, true);
    setCurrentIndex(m_rows.index(row, 0));
}

void ResultTable::present(Table table, const QString& whenEmpty, std::vector<NodeKeys> keys) {
    m_whenEmpty = whenEmpty;
    m_keys = std::move(keys);
    setHeaderHidden(table.rows.empty());
    m_rows.setTable(std::move(table));
    const int last = m_rows.columnCount() - 1;
    for (int column = 0; column < last; ++column) {
        resizeColumnToContents(column);
        setColumnWidth(column, std::min(columnWidth(column) + (column == 0 ? 24 : 8), 350));
    }
    setColumnWidth(last, 80);
}

void ResultTable::paintEvent(QPaintEvent* event) {
    QTreeView::paintEvent(event);
    if (rowCount() > 0) return;
    QPainter painter(viewport());
    painter.setPen(Theme(palette()).faintText);
    painter.drawText(viewport()->rect(), Qt::AlignCenter, m_whenEmpty);
}

} // namespace dg
