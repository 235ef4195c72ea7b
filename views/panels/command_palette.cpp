#include "views/panels/command_palette.h"

#include <QKeyEvent>
#include <QLabel>
#include <QLineEdit>
#include <QListView>
#include <QVBoxLayout>

namespace dg {

CommandPalette::CommandPalette(std::vector<Entry> entries, QWidget* window)
    : QDialog(window), m_entries(std::move(entries)), m_list(new QListView) {
    setAttribute(Qt::WA_DeleteOnClose);
    setWindowTitle(tr("Find a command or a layer"));
    for (const Entry& entry : m_entries) m_all.appendRow(new QStandardItem(entry.text));
    m_matching.setSourceModel(&m_all);
    m_list->setModel(&m_matching);
    m_list->setAccessibleName(tr("Matches"));
    m_list->setFrameShape(QFrame::NoFrame);
    m_list->setFocusPolicy(Qt::NoFocus);
    m_list->setEditTriggers(QAbstractItemView::NoEditTriggers);
    m_list->setUniformItemSizes(true);
    m_list->setSpacing(2);
    m_list->setCurrentIndex(m_matching.index(0, 0));
    auto* field = new QLineEdit;
    field->setAccessibleName(windowTitle());
    field->setPlaceholderText(tr("Type a command, a target or a layer"));
    auto* nothing = new QLabel(tr("No command, target or layer has all those words."));
    nothing->hide();
    auto* layout = new QVBoxLayout(this);
    layout->addWidget(field);
    layout->addWidget(nothing);
    layout->addWidget(m_list);
    resize(560, 380);

    connect(field, &QLineEdit::textChanged, this, [this, nothing](const QString& text) {
        QString pattern = "^";
        for (const QString& word : text.split(' ', Qt::SkipEmptyParts))
            pattern += "(?=.*" + QRegularExpression::escape(word) + ")";
        m_matching.setFilterRegularExpression(QRegularExpression(pattern, QRegularExpression::CaseInsensitiveOption));
        nothing->setVisible(m_matching.rowCount() == 0);
        m_list->setCurrentIndex(m_matching.index(0, 0));
    });
    connect(field, &QLineEdit::returnPressed, this, [this] { choose(m_list->currentIndex()); });
    connect(m_list, &QListView::clicked, this, &CommandPalette::choose);
}

void CommandPalette::keyPressEvent(QKeyEvent* event) {
    if (event->key() != Qt::Key_Up && event->key() != Qt::Key_Down) return QDialog::keyPressEvent(event);
    const QModelIndex next = m_matching.index(m_list->currentIndex().row() + (event->key() == Qt::Key_Up ? -1 : 1), 0);
    if (next.isValid()) m_list->setCurrentIndex(next);
}

void CommandPalette::choose(const QModelIndex& index) {
    if (!index.isValid()) return;
    const std::function<void()> run = m_entries[m_matching.mapToSource(index).row()].run;
    accept();
    run();
}

} // namespace dg
