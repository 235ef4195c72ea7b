#pragma once

#include <cstdint>
#include <string_view>

// How large an input may be. docs/limits.md lists these for users.
namespace dg::limits {

constexpr int64_t kMaxRank = 16, kMaxElements = int64_t{1} << 32;

/// Of one tensor, and of one graph. The fuzzers lower both, so that a valid but huge model is no find.
inline int64_t elements = kMaxElements, nodes = 2'000'000;

/// Of a tensor, and of an archive's member.
constexpr int64_t kBytes = int64_t{8} << 30;

/// Deflate reaches a thousand times, and real weights less than two. Small things may expand at will.
constexpr int64_t kExpansion = 250, kSmallRead = 32 << 20, kSmallArchive = int64_t{4} << 30;

constexpr int64_t kJsonDepth = 128, kJsonValues = 100'000'000;
constexpr int64_t kPickleDepth = 32, kPickleObjects = 4'000'000;

/// Of a recipe, and of a lesson.
constexpr int64_t kSettingsBytes = 16 << 20, kSettingsDepth = 8, kSettingsKeys = 10'000, kLessonPages = 100,
                  kLessonChoices = 10;

/// Goes through the text once, before a parser spends memory on it.
void checkJson(std::string_view text);

} // namespace dg::limits
