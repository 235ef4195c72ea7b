#include "engine/formats/flat_fields.h"
#include "engine/formats/vgf/graph_module.h"
#include "engine/formats/vgf/vgf.h"

#include <vgf_generated.h>

#include <algorithm>
#include <map>

namespace dg {
namespace {

constexpr size_t kMajorAt = 8, kMinorAt = 9;
/// Where the header has each section's offset and size.
constexpr size_t kModulesAt = 16, kSequenceAt = 32, kConstantsAt = 64;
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

ByteView sectionAt(ByteView file, size_t entry) {
    return partOf(file, numberAt<uint64_t>(file, entry), numberAt<uint64_t>(file, entry + 8));
}

/// A copy, since a section need not be aligned.
template <class Root> class Section {
public:
    explicit Section(ByteView part) : m_bytes(part.begin(), part.end()) {
        if (!verifierFor(m_bytes).template VerifyBuffer<Root>(nullptr))
            reject("the VGF file is cut short or damaged. Export or copy it again");
    }
    const Root* operator->() const { return flatbuffers::GetRoot<Root>(m_bytes.data()); }

private:
    Bytes m_bytes;
};

bool bindsByIndex(ByteView file) {
    const Section<vgf_wire::Sequence> sequence(sectionAt(file, kSequenceAt));
    return std::ranges::all_of(itemsOf<const vgf_wire::Segment*>(sequence->segments()),
                               [](const auto* segment) { return bindsByIndex(*segment); });
}

/// After its mark and a count, the section has an entry for each constant, and then their data.
ByteView constantAt(ByteView section, uint64_t index) {
    constexpr uint64_t kFirstEntry = 16, kEntryBytes = 24;
    if (!asText(section).starts_with("CONST00"))
        reject("its constants are in a form from before 2025. Convert it again");
    const auto count = numberAt<uint64_t>(section, 8);
    if (index >= count || count > (section.size() - kFirstEntry) / kEntryBytes)
        reject("constant {} does not exist", index);
    const ByteView entry = section.subspan(kFirstEntry + index * kEntryBytes);
    return partOf(section.subspan(kFirstEntry + count * kEntryBytes), numberAt<uint64_t>(entry, 16),
                  numberAt<uint64_t>(entry, 8));
}

} // namespace

Graph readVgf(ByteView file) {
    const Section<vgf_wire::Modules> modules(sectionAt(file, kModulesAt));
    const Section<vgf_wire::Sequence> sequence(sectionAt(file, kSequenceAt));
    const vgf_wire::Module& module = entryAt(modules->modules(), 0, "module");
    if (flatbuffers::VectorLength(sequence->segments()) != 1 || modules->modules()->size() != 1 || !module.is_graph() ||
        !module.code())
        reject("it holds shaders or several graphs, and only a VGF file with one graph can be opened");
    std::map<uint32_t, uint32_t> indices;
    for (const auto* binding : itemsOf<const vgf_wire::ConstantBinding*>(sequence->segments()->Get(0)->bindings()))
        indices[binding->id()] = binding->index();
    return vgf_wire::readGraphModule(itemsOf<uint32_t>(module.code()->words()), [&](uint32_t id) {
        return constantAt(sectionAt(file, kConstantsAt), indices.contains(id) ? indices.at(id) : id);
    });
}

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
