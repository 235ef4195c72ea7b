#include "engine/data/sample_files.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

#include <algorithm>
#include <cctype>
#include <map>

namespace dg {
namespace {

namespace fs = std::filesystem;

const std::map<std::string, SampleKind> kKinds = {
    {".npy", SampleKind::Arrays}, {".npz", SampleKind::Arrays}, {".pt", SampleKind::Arrays},
    {".bin", SampleKind::Raw},    {".png", SampleKind::Image},  {".jpg", SampleKind::Image},
    {".jpeg", SampleKind::Image}, {".wav", SampleKind::Audio},  {".flac", SampleKind::Audio}};
constexpr std::string_view kOtherImages[] = {".avif", ".bmp", ".gif", ".heic", ".ppm", ".tif", ".tiff", ".webp"};
constexpr int kDeepestFolder = 8;

std::string extensionOf(const Path& file) { return lowercase(file.extension().string()); }
bool isDigit(char c) { return std::isdigit(static_cast<unsigned char>(c)) != 0; }

std::vector<Path> visibleFilesUnder(const Path& folder) {
    std::vector<Path> files;
    std::error_code error;
    fs::recursive_directory_iterator entry(folder, fs::directory_options::follow_directory_symlink, error);
    for (; !error && entry != fs::end(entry); entry.increment(error)) {
        std::error_code ignored;
        if (entry->path().filename().string().starts_with('.')) entry.disable_recursion_pending();
        else if (entry.depth() > kDeepestFolder) reject("folders may nest {} deep; does a link loop?", kDeepestFolder);
        else if (!entry->is_directory(ignored)) files.push_back(entry->path());
    }
    if (error) reject("cannot read the folder: {}", error.message());
    std::ranges::sort(files);
    return files;
}

/// Sorts as a person counts: 2 before 10.
Path withPaddedNumbers(const Path& path) {
    const std::string text = path.string();
    std::string padded;
    for (auto at = text.begin(); at != text.end();) {
        const auto digits = std::find_if(at, text.end(), isDigit), end = std::find_if_not(digits, text.end(), isDigit);
        padded += fmt::format("{}{:0>24}", std::string(at, digits), std::string(digits, end));
        at = end;
    }
    return padded;
}

void labelByFolder(const Path& root, SampleFiles& found) {
    std::vector<std::string> folders;
    for (const Path& file : found.files) {
        const Path inside = file.lexically_relative(root);
        if (!inside.has_parent_path()) return;
        folders.push_back(inside.begin()->string());
    }
    std::ranges::unique_copy(folders, std::back_inserter(found.classes));
    const bool numbered = std::ranges::all_of(
        found.classes, [](const std::string& name) { return name.size() < 10 && std::ranges::all_of(name, isDigit); });
    bool differs = false;
    for (const std::string& folder : folders) {
        const int64_t place = std::ranges::lower_bound(found.classes, folder) - found.classes.begin();
        differs |= found.folderLabels.emplace_back(numbered ? std::stoll(folder) : place) != place;
    }
    if (numbered) found.classes.clear();
    if (differs)
        found.warnings.push_back({Warning::Kind::Data,
                                  "The subfolders' numbers are taken as the labels. torchvision's ImageFolder would "
                                  "number them in the order of their names, which differs here."});
}

} // namespace

SampleKind sampleKindOf(const Path& file) {
    const auto found = kKinds.find(extensionOf(file));
    return found == kKinds.end() ? SampleKind::Arrays : found->second;
}

SampleFiles::SampleFiles(const Path& path, const std::optional<Path>& givenLabels)
    : labelArray(givenLabels.value_or(Path())) {
    std::error_code error;
    if (!fs::is_directory(path, error)) {
        files = {path};
        return;
    }
    std::vector<Path> unread;
    for (const Path& file : within(path.string(), [&] { return visibleFilesUnder(path); })) {
        if (file == path / "labels.npy" && givenLabels == Path()) labelArray = file;
        if (file == path / "labels.npy" || fs::equivalent(file, labelArray, error)) continue;
        if (kKinds.contains(extensionOf(file))) files.push_back(file);
        else if (std::ranges::count(kOtherImages, extensionOf(file)) > 0) unread.push_back(file);
    }
    if (files.empty())
        reject("{}: the folder holds no .npy, .npz, .pt, .bin, .png, .jpg, .wav or .flac files", path.string());
    if (!unread.empty())
        warnings.push_back(
            {Warning::Kind::Data, fmt::format("Left out {}, such as {}: only PNG and JPEG are read.",
                                              counted(unread.size(), "image"), unread.front().string())});
    if (!givenLabels) return;
    if (labelArray.empty()) {
        labelByFolder(path, *this);
    } else if (const auto late = std::ranges::is_sorted_until(files, {}, withPaddedNumbers); late != files.end()) {
        warnings.push_back(
            {Warning::Kind::Data,
             fmt::format("The labels are not used: {} comes before {} by name and after it by number, so "
                         "their order is not clear. Pad the numbers with zeros.",
                         std::prev(late)->filename().string(), late->filename().string())});
        labelArray.clear();
    }
}

} // namespace dg
