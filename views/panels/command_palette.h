#pragma once

#include <QDialog>
#include <QSortFilterProxyModel>
#include <QStandardItemModel>

class QListView;

// Finds a command, a target or a layer by typing any of its words.
namespace dg {

class CommandPalette : public QDialog {
    Q_OBJECT
public:
    struct Entry {
        QString text;
        std::function<void()> run;
    };

    /// It deletes itself when it closes.
    CommandPalette(std::vector<Entry> entries, QWidget* window);

protected:
    void keyPressEvent(QKeyEvent* event) override;

private:
    void choose(const QModelIndex& index);

    std::vector<Entry> m_entries;
    QStandardItemModel m_all;
    QSortFilterProxyModel m_matching;
    QListView* m_list;
};

} // namespace dg
