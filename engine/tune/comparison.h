#pragma once

#include "engine/tune/blockers.h"
#include "engine/tune/evaluator.h"

// One model on several targets, or two compilations side by side.
namespace dg {

struct TargetTrial {
    std::string target;
    /// Or why it cannot be compiled.
    Result<Figures> figures;
    /// Without its nodes.
    std::optional<Blocker> firstBlocker = std::nullopt;
};

/// On each family of target. Overrides and options carry over where they apply.
std::vector<TargetTrial> compareTargets(const WhatIf& whatIf, Evaluator& evaluator, const Job& job = {});

/// With the size of its files, its cost, and its accuracy on the example input if it can be run.
Figures figuresToCompare(const WhatIf& whatIf, Evaluator& evaluator, const Job& job);

struct ImportedOp {
    enum class Place { FoldedAway, Cpu, Npu };

    OriginId origin = -1;
    /// "conv2d in stem.0"
    std::string name;
    Place place = Place::FoldedAway;
    Type type;
    /// "stride=[2,2]", "w 8×3×3×3". In a difference, only those that the other side lacks.
    std::vector<std::string> settings = {};
};

/// An op that one side lacks, or that differs in settings, shape or placement.
struct OpDifference {
    std::optional<ImportedOp> left, right;
};

/// Ops are paired by module and kind, so a layer that is added does not shift the rest.
std::vector<OpDifference> differencesBetween(const Compilation& left, const Compilation& right);

/// Two compilations, of one model or of two.
struct Comparison {
    struct Side {
        std::string target;
        Figures figures;
        /// Only beside a TFLite file, which has no other figures.
        std::optional<Profile> profile = std::nullopt;
    };
    Side left, right;
    std::vector<OpDifference> differences;
};

} // namespace dg
