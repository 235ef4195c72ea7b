#pragma once

#include "engine/data/decoded_images.h"
#include "engine/pipeline/cures.h"
#include "engine/pipeline/recipe.h"

#include <set>

// The cures of a whole model. Each is a step of the compilation, and goes by its name.
namespace dg {

/// In the order of their steps.
enum class ModelCure { IntegerNorms, RotateStreams, EqualizeChannels, TrimRanges, RoundWeights, CorrectBiases };
inline constexpr std::array kModelCures{ModelCure::IntegerNorms, ModelCure::RotateStreams, ModelCure::EqualizeChannels,
                                        ModelCure::TrimRanges,   ModelCure::RoundWeights,  ModelCure::CorrectBiases};
using ModelCures = std::set<ModelCure>;

std::string nameOf(ModelCure cure);
std::optional<ModelCure> modelCureNamed(std::string_view name);

constexpr const char *kAutoCure = "auto", *kNoCure = "none";

/// A recipe's cures, parsed. `auto` and `none` each replace what came before them for the whole model.
struct RecipeCures {
    explicit RecipeCures(const std::vector<std::string>& entries);

    bool narrowsWeights() const;

    bool isAuto = false;
    ModelCures ofModel;
    std::vector<CureEntry> ofLayers;
};

/// Whether an entry of a recipe's cures is about the whole model.
bool curesWholeModel(const std::string& entry);
/// With this entry in place of all others about the whole model.
Recipe withModelCure(Recipe recipe, const std::string& entry);

/// What `auto` came to.
struct CureChoice {
    ModelCures cures;
    /// The fingerprints of the calibration samples that no cure has seen. Empty if there were too few.
    std::set<size_t> heldOut;
    /// How many samples the cures were judged on, and the worst output's SQNR on them.
    size_t judgedOn = 0;
    double plainDb = 0, curedDb = 0;
    /// The estimated time and SRAM of the cured program, as multiples of the plain one's. 0 where that is unknown.
    double timeFactor = 0, sramFactor = 0;
    /// Why that judgement is weak, if it is.
    std::string caveat = {};
    /// Alive while the cures are tried.
    DecodedImagesRef decoded = {};
};
using CureChoicePtr = std::shared_ptr<const CureChoice>;

} // namespace dg
