#include "engine/formats/etdump/etdump.h"
#include "engine/formats/flat_fields.h"

#include <etdump_generated.h>

#include <map>

namespace dg {
namespace {

using namespace etdump_wire;

constexpr std::string_view kKernelPrefix = "native_call_";

const File& verifiedFile(ByteView bytes) {
    constexpr size_t kSizeBytes = 4, kIdentifierAt = 8;
    if (bytes.size() < kIdentifierAt + 4 || asText(bytes).substr(kIdentifierAt, 4) != FileIdentifier())
        reject("this is not an ETDump: it lacks the mark ED00");
    // A board often sends its whole buffer, with whatever follows the dump.
    const size_t size = numberAt<uint32_t>(bytes, 0) + kSizeBytes;
    flatbuffers::Verifier verifier = verifierFor(bytes.first(std::min(size, bytes.size())));
    if (size > bytes.size() || !VerifySizePrefixedFileBuffer(verifier))
        reject("the ETDump is cut short or damaged. Copy it from the board again");
    return *GetSizePrefixedFile(bytes.data());
}

} // namespace

std::vector<TimedStep> readEtdump(ByteView bytes) {
    std::vector<TimedStep> steps;
    std::map<int, std::string> kernels;
    for (const Block* block : itemsOf<const Block*>(verifiedFile(bytes).blocks())) {
        for (const Entry* entry : itemsOf<const Entry*>(block->entries())) {
            const Interval* interval = entry->interval();
            if (!interval || interval->step() < 0) continue;
            const std::string_view name = flatbuffers::GetStringView(interval->name());
            if (name.starts_with(kKernelPrefix)) kernels.emplace(interval->step(), name.substr(kKernelPrefix.size()));
            if (name != "OPERATOR_CALL" && name != "DELEGATE_CALL") continue;
            if (interval->end() < interval->start())
                reject("the ETDump is damaged, or its clock wrapped: step {} ends before it starts", interval->step());
            steps.push_back({interval->step(), name == "DELEGATE_CALL", {}, interval->end() - interval->start()});
        }
    }
    if (steps.empty())
        reject(
            "the ETDump has no timed calls. Build the runtime with EXECUTORCH_ENABLE_EVENT_TRACER, and run the model");
    for (TimedStep& step : steps) step.kernel = kernels[step.step];
    return steps;
}

} // namespace dg
