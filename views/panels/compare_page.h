#pragma once

#include "engine/tune/comparison.h"
#include "views/document/document.h"

#include <QWidget>

class QLabel;
class QStackedWidget;

// The open model on all targets, or beside a pinned recipe or another model. It works only while it is shown.
namespace dg {

class Canvas;
class ResultTable;

class ComparePage : public QWidget {
    Q_OBJECT

public:
    explicit ComparePage(Document& document);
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
    struct OtherSide {
        QString title;
        /// Another model does, and a pinned recipe does not.
        bool followsRecipe = false;
    };

    void showSideBySide();
    void refresh();
    void listTargets();
    void compareSides();
    void present(const std::optional<Comparison>& comparison);

    Document& m_document;
    Document m_other;
    /// The second takes the place of the first once its model is open.
    OtherSide m_otherSide, m_nextOtherSide;
    QStackedWidget* m_pages;
    ResultTable *m_targets, *m_figures = nullptr, *m_differences = nullptr;
    Canvas *m_left = nullptr, *m_right = nullptr;
    QLabel* m_caption;
    std::vector<std::pair<OriginId, OriginId>> m_origins;
    /// The session that the table of targets shows, or is being made for.
    std::weak_ptr<const Session> m_tabulated;
    LatestJob m_targetsJob, m_compareJob;
};

} // namespace dg
