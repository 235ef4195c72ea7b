#pragma once

#include "engine/pipeline/compilation.h"

#include <deque>

// The changes to a recipe that the search chooses among.
namespace dg {

struct RecipeEdit {
    /// Those before `Layout` change the graph that is calibrated, or its scales, so trying one takes seconds.
    enum class Kind { Remedy, Precision, ModelCure, SkippedCure, IntegerIo, Layout, Drop, Int16, Int4, Float };

    /// Whether a trial of it reuses the calibration and the cures.
    bool isLocal() const { return kind >= Kind::Layout; }
    void applyTo(Recipe& recipe) const;

    Kind kind = Kind::Remedy;
    /// "Give conv2d_3 a 16-bit result".
    std::string text;
    /// What it adds to one of the recipe's lists, or to its options.
    std::vector<std::string> Recipe::* list = nullptr;
    std::vector<std::string> entries = {};
    OptionValues options = {};
    /// The layer that it is about, if any.
    OriginId origin = -1;
};

/// Of the whole model. None undoes what the recipe sets.
std::vector<RecipeEdit> editsOfModel(const Compilation& compilation, const Job& job);
/// Of its layers and partitions, but for those that `users` has a cure or a forcing pin for.
std::vector<RecipeEdit> editsOfLayers(const Compilation& compilation, const Recipe& users);

using EditId = size_t;
using Edits = std::set<EditId>;
Edits toggled(Edits edits, EditId edit);

/// Numbers the edits as they turn up.
class EditCatalogue {
public:
    EditId idOf(RecipeEdit edit);
    const RecipeEdit& operator[](EditId id) const { return m_edits[id]; }

    /// Those that are not local.
    Edits foundationOf(Edits edits) const;
    bool holds(const Edits& edits, RecipeEdit::Kind kind) const;
    /// By kind, which is the order that they are applied and listed in.
    std::vector<EditId> inOrder(const Edits& edits) const;
    /// "cured, channels-last, 3 in 16 bits"
    std::string summaryOf(const Edits& edits) const;

private:
    std::deque<RecipeEdit> m_edits;
    std::map<std::string, EditId> m_ids;
};

} // namespace dg
