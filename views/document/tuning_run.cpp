#include "views/document/tuning_run.h"

#include "views/document/document.h"

namespace dg {

void TuningRun::start(TuningSettings settings) {
    forget();
    settings.tools = m_document.toolSettings;
    // A cancelled job's result is dropped, so even the last one takes this way.
    const auto send = [this, search = m_search](const Tuning& tuning) {
        QMetaObject::invokeMethod(this, [this, search, copy = std::make_shared<const Tuning>(tuning)] {
            if (search != m_search) return;
            m_tuning = copy;
            emit changed();
        });
    };
    m_job.restart(
        tr("Tuning"),
        [session = m_document.session(), settings, send](const Job& job) { send(session->tune(settings, job, send)); },
        [this](const Result<void>& result) {
            if (!result) m_document.announce(result.error());
        });
}

void TuningRun::forget() {
    ++m_search;
    m_job.cancel();
    m_tuning = nullptr;
    emit changed();
}

Recipe TuningRun::recipeOf(const TuningPoint& point) const {
    Recipe recipe = point.recipe;
    recipe.maxMs = m_document.recipe().maxMs;
    recipe.memoryBudget = m_document.recipe().memoryBudget;
    recipe.flashBudget = m_document.recipe().flashBudget;
    return recipe;
}

void TuningRun::apply(const TuningPoint& point) { m_document.setRecipe(recipeOf(point), tr("Apply a Tuned Recipe")); }

bool TuningRun::isApplied(const TuningPoint& point) const { return recipeOf(point) == m_document.recipe(); }

} // namespace dg
