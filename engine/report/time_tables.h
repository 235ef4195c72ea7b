#pragma once

#include "engine/report/tables.h"

// A profile as plain text.
namespace dg {

/// "21.3 ms · NPU 10.5M cycles at 500 MHz · CPU 6.1M at 500 MHz · SRAM 2.26 MB · flash 3.6 MB"
std::string headlineOf(const Profile& profile);
/// "≈ 21.3 ms", "≥ 4.1 ms", or a measured "20.1 ms". Empty if nothing is known.
std::string timeLabel(const Profile& profile);
/// "flash about 3.4 MB"
std::string flashText(const Profile& profile);
/// "Vela", "estimate", "rough"
std::string basisName(const Profile& profile, Basis basis);
const char* engineName(Engine engine);

std::vector<LayerCost> slowestLayers(const Profile& profile, size_t most = SIZE_MAX);
/// A row for each of these layers or modules.
Table layerTimeTable(const Profile& profile, const std::vector<LayerCost>& layers);
Table moduleTimeTable(const Profile& profile, const std::vector<LayerCost>& modules);
/// The time by engine, and by what it goes to.
Table activityTable(const Profile& profile);
Table callTable(const Profile& profile);
Table peakTable(const Profile& profile);

/// For a comparison with a TFLite file: the totals, and the time by kind of op.
Table profileComparisonTable(const Comparison& comparison, const std::string& leftTitle, const std::string& rightTitle);
Table timeByOpTable(const Comparison& comparison, const std::string& leftTitle, const std::string& rightTitle);

} // namespace dg
