#pragma once

#include "engine/ir/type.h"
#include "engine/ir/warning.h"
#include "engine/support/files.h"

// Finds the sample files and labels under a path.
namespace dg {

enum class SampleKind { Arrays, Raw, Image, Audio };
/// By its extension. A file that the user names is taken for arrays unless it is one of the others.
SampleKind sampleKindOf(const Path& file);

/// What a path to samples stands for: one file, or those of a folder and its subfolders, in the order of their names.
struct SampleFiles {
    /// Labels are only looked for if `givenLabels` is there, even if it is empty.
    explicit SampleFiles(const Path& path, const std::optional<Path>& givenLabels = std::nullopt);

    std::vector<Path> files;
    /// The array that was given, or the folder's labels.npy; or empty.
    Path labelArray;
    /// One for each file, if there is no such array and every file is in a subfolder.
    Ints folderLabels;
    /// The subfolders in label order; empty if their names are the labels themselves.
    std::vector<std::string> classes;
    Warnings warnings;
};

} // namespace dg
