#pragma once

#include "engine/session/session.h"
#include "views/document/latest_job.h"

// The search for a recipe, and what it has found so far.
namespace dg {

class Document;

class TuningRun : public QObject {
    Q_OBJECT
public:
    explicit TuningRun(Document& document) : m_document(document) {}

    /// From the document's recipe, which it leaves alone. The vendor's tool is the document's too.
    void start(TuningSettings settings);
    /// Null until the first trial. It stays when the search is cancelled, and when the recipe changes.
    const std::shared_ptr<const Tuning>& tuning() const { return m_tuning; }
    /// One undoable edit. The budgets stay as they are now.
    void apply(const TuningPoint& point);
    bool isApplied(const TuningPoint& point) const;
    /// For another model.
    void forget();
    LatestJob& job() { return m_job; }

signals:
    void changed();

private:
    Recipe recipeOf(const TuningPoint& point) const;

    Document& m_document;
    std::shared_ptr<const Tuning> m_tuning;
    /// Counts the searches, so that what an earlier one still sends is dropped.
    int m_search = 0;
    /// Last, since it waits for a thread that sends to this object.
    LatestJob m_job;
};

} // namespace dg
