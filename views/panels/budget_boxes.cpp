#include "views/panels/budget_boxes.h"

#include <QSpinBox>

namespace dg {

QWidget* makeTimeBudget(Document& document, const char* name) {
    auto* box = new QDoubleSpinBox;
    box->setObjectName(name);
    box->setAccessibleName(Document::tr("Time budget"));
    box->setRange(0, 999'999);
    box->setSuffix(Document::tr(" ms"));
    box->setSpecialValueText(Document::tr("No time budget"));
    box->setKeyboardTracking(false);
    QObject::connect(box, &QDoubleSpinBox::valueChanged, &document, [&document](double ms) {
        Recipe recipe = document.recipe();
        recipe.maxMs = ms;
        document.setRecipe(recipe, Document::tr("Set the Time Budget"));
    });
    QObject::connect(&document, &Document::recipeChanged, box, [box, &document] {
        const QSignalBlocker quiet(box);
        box->setValue(document.recipe().maxMs);
    });
    return box;
}

QWidget* makeMemoryBudget(Document& document, const char* name, int64_t Recipe::* budget) {
    const QString memory = budget == &Recipe::memoryBudget ? Document::tr("SRAM") : Document::tr("flash");
    auto* box = new QSpinBox;
    box->setObjectName(name);
    box->setAccessibleName(Document::tr("Budget for %1").arg(memory));
    box->setRange(0, 99'999'999);
    box->setSingleStep(16);
    box->setSuffix(Document::tr(" kB %1").arg(memory));
    box->setSpecialValueText(Document::tr("No %1 budget").arg(memory));
    box->setKeyboardTracking(false);
    QObject::connect(box, &QSpinBox::valueChanged, &document, [budget, &document](int kilobytes) {
        Recipe recipe = document.recipe();
        recipe.*budget = int64_t{kilobytes} * 1000;
        document.setRecipe(recipe, Document::tr("Set the Budget"));
    });
    QObject::connect(&document, &Document::recipeChanged, box, [box, budget, &document] {
        const QSignalBlocker quiet(box);
        box->setValue(static_cast<int>(std::min<int64_t>(divideUp(document.recipe().*budget, 1000), box->maximum())));
    });
    return box;
}

} // namespace dg
