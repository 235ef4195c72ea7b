#include "views/panels/result_table.h"

#include "views/look/theme.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QHeaderView>
#include <QPainter>
#include <QScopedValueRollback>
#include <QStyledItemDelegate>
#include <cmath>

namespace dg {

namespace {

class RowDelegate : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        return QStyledItemDelegate::sizeHint(option, index).expandedTo({0, option.fontMetrics.height() + 7});
    }
};

/// "1.2 MB" and "516k" sort by their sizes.
class FigureSorter : public QSortFilterProxyModel {
public:
    using QSortFilterProxyModel::QSortFilterProxyModel;

protected:
    bool lessThan(const QModelIndex& left, const QModelIndex& right) const override {
        return keyOf(left.data().toString()) < keyOf(right.data().toString());
    }

private:
    static std::pair<double, QString> keyOf(QString cell) {
        static const QRegularExpression figure(R"(^(?:about |up to |[≈≥+<] ?)?(-?[\d.]+) ?([kMG]?))");
        const QRegularExpressionMatch match = figure.match(cell.replace(u'−', '-').remove(','));
        if (!match.hasMatch()) return {-INFINITY, cell};
        const auto thousands = match.captured(2).isEmpty() ? 0 : QString("kMG").indexOf(match.captured(2)) + 1;
        return {match.captured(1).toDouble() * std::pow(1000, thousands), cell};
    }
};

} // namespace

ResultTable::ResultTable(Document& document, const char* name, const QString& title)
    : m_document(document), m_shown(new FigureSorter(this)) {
    m_shown->setSourceModel(&m_rows);
    m_shown->setFilterKeyColumn(-1);
    m_shown->setFilterCaseSensitivity(Qt::CaseInsensitive);
    setModel(m_shown);
    header()->setSortIndicator(-1, Qt::AscendingOrder);
    header()->setSortIndicatorClearable(true);
    setSortingEnabled(true);
    setContextMenuPolicy(Qt::ActionsContextMenu);
    addAction(tr("Copy the Table"), this, [this] { QGuiApplication::clipboard()->setText(asText()); });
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
    const int row = m_shown->mapToSource(index).row();
    if (row < std::ssize(m_keys) && !m_keys[row].empty()) m_document.browser().selectAll(m_keys[row]);
    emit rowPicked(row);
}

void ResultTable::setCurrentRow(int row) {
    const QScopedValueRollback following(m_isFollowing, true);
    setCurrentIndex(m_shown->mapFromSource(m_rows.index(row, 0)));
}

QString ResultTable::asText() const {
    QString text;
    for (int row = -1; row < m_shown->rowCount(); ++row) {
        QStringList cells;
        for (int column = 0; column < m_shown->columnCount(); ++column) {
            QString cell =
                (row < 0 ? m_shown->headerData(column, Qt::Horizontal) : m_shown->index(row, column).data()).toString();
            // A spreadsheet would take such a name for a formula.
            cells << (cell.contains(QRegularExpression(R"(^[=@]|^[-+](?![\d.]+( \S+)?$))")) ? cell.prepend('\'')
                                                                                            : cell);
        }
        text += cells.join('\t') + '\n';
    }
    return text;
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
    if (m_shown->rowCount() > 0) return;
    QPainter painter(viewport());
    painter.setPen(Theme(palette()).faintText);
    painter.drawText(viewport()->rect(), Qt::AlignCenter | Qt::TextWordWrap,
                     rowCount() > 0 ? tr("No row matches the filter.") : m_whenEmpty);
}

} // namespace dg
