#pragma once

#include "engine/tune/comparison.h"
#include "views/document/document.h"

#include <QWidget>

class QComboBox;
class QLabel;
class QStackedWidget;

namespace dg {

class Canvas;
class ResultTable;

/// The open model on all targets, or beside a pinned recipe or another model. It works only while it is shown.
class ComparePage : public QWidget {
    Q_OBJECT

public:
    ComparePage(Document& document, Path layoutWorker);
    ~ComparePage() override;

    /// Shows the present recipe on the left from now on.
    void pinRecipe();
    void compareWith(const Path& model);
    bool isSettled() const;

signals:
    void otherModelWanted();

protected:
    void showEvent(QShowEvent* event) override;

private:
    void showSideBySide();
    void refresh();
    void present(const Comparison& comparison);

    Document& m_document;
    Document m_other;
    Path m_layoutWorker;
    QString m_otherTitle;
    QStackedWidget* m_pages;
    ResultTable *m_targets, *m_figures = nullptr, *m_differences = nullptr;
    Canvas *m_left = nullptr, *m_right = nullptr;
    QLabel* m_caption;
    std::vector<std::pair<OriginId, OriginId>> m_origins;
    /// What the table of targets was made from.
    std::pair<ModelPtr, Recipe> m_tabulated;
    LatestJob m_comparing;
};

} // namespace dg
