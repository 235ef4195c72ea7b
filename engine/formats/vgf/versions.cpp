#include "engine/formats/flat_fields.h"
#include "engine/formats/vgf/vgf.h"

#include <vgf_generated.h>

namespace dg {
namespace {

constexpr size_t kMajorAt = 8, kMinorAt = 9, kSequenceEntryAt = 32;
constexpr uint8_t kNewestLoaded = 4, kWithBindings = 5;

bool bindsByIndex(const vgf_wire::Segment& segment) {
    std::vector<uint32_t> bound, listed;
    if (segment.constants()) listed.assign(segment.constants()->begin(), segment.constants()->end());
    for (size_t i = 0; segment.bindings() && i < segment.bindings()->size(); ++i) {
        const vgf_wire::ConstantBinding& binding = *segment.bindings()->Get(i);
        if (binding.id() != binding.index()) return false;
        bound.push_back(binding.index());
    }
    return bound == listed;
}

bool bindsByIndex(ByteView file) {
    const ByteView part =
        partOf(file, numberAt<uint64_t>(file, kSequenceEntryAt), numberAt<uint64_t>(file, kSequenceEntryAt + 8));
    // A copy, since a section need not be aligned.
    const Bytes section(part.begin(), part.end());
    flatbuffers::Verifier verifier = verifierFor(section);
    if (!vgf_wire::VerifySequenceBuffer(verifier)) return false;
    const auto* segments = vgf_wire::GetSequence(section.data())->segments();
    return segments && std::all_of(segments->begin(), segments->end(),
                                   [](const vgf_wire::Segment* segment) { return bindsByIndex(*segment); });
}

} // namespace

Bytes inExecuTorchsVgfFormat(Bytes file) {
    if (!asText(file).starts_with("VGF1")) reject("it does not start as a VGF file does");
    const auto major = numberAt<uint8_t>(file, kMajorAt), minor = numberAt<uint8_t>(file, kMinorAt);
    if (major == 0 && minor <= kNewestLoaded) return file;
    if (major != 0 || minor != kWithBindings || !bindsByIndex(file))
        reject("it is in VGF format {}.{}, and ExecuTorch 1.5 loads only up to 0.{}. Use version 0.10 or 0.9 of the "
               "model converter",
               major, minor, kNewestLoaded);
    file[kMinorAt] = kNewestLoaded;
    return file;
}

} // namespace dg
