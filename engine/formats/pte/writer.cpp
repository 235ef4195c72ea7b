#include "engine/containers/wire_bytes.h"
#include "engine/formats/flat_fields.h"
#include "engine/formats/pte/pte.h"
#include "engine/kernels/movement.h"

#include <pte_generated.h>

#include <algorithm>

namespace dg::pte {
namespace {

using namespace pte_wire;
using flatbuffers::Offset;

constexpr int64_t kSegmentAlignment = 128;
/// It follows the file identifier, and says where the segments start. Its size keeps the flatbuffer's alignment.
constexpr uint32_t kHeaderBytes = 32;

/// The data of tensors, one after another. Number 0 stands for none.
struct TensorSegment {
    uint32_t add(const Tensor& tensor) {
        const auto [known, isNew] = numbers.try_emplace(asText(tensor.bytes()), offsets.size());
        if (!isNew) return known->second;
        padTo(bytes, MemoryUse::kAlignment);
        offsets.push_back(bytes.size());
        append(bytes, tensor.bytes());
        return known->second;
    }

    Bytes bytes;
    std::vector<uint64_t> offsets{0};
    std::map<std::string_view, uint32_t> numbers;
};

class Writer {
public:
    Bytes write(std::span<const Method> all) {
        std::vector<Offset<MethodEntry>> methods;
        for (const Method& method : all) methods.push_back(methodEntry(method));
        padTo(m_constants.bytes, kSegmentAlignment);
        const bool hasState = m_states.offsets.size() > 1;
        std::vector segments{CreateSegment(m_out, 0, m_constants.bytes.size())};
        std::vector<Offset<SegmentParts>> states;
        if (hasState) {
            segments.push_back(CreateSegment(m_out, m_constants.bytes.size(), m_states.bytes.size()));
            states.push_back(CreateSegmentPartsDirect(m_out, 1, &m_states.offsets));
        }
        const std::vector<Offset<Blob>> none;
        const auto constants = CreateSegmentPartsDirect(m_out, 0, &m_constants.offsets);
        FinishFileBuffer(m_out,
                         CreateFileDirect(m_out, 0, &methods, &none, &m_payloads, &segments, constants, &states));
        return withHeaderAndSegments({m_out.GetBufferPointer(), m_out.GetSize()});
    }

private:
    Bytes withHeaderAndSegments(ByteView flatbuffer) const {
        const int64_t size = std::ssize(flatbuffer) + kHeaderBytes;
        Bytes file;
        appendNumber<uint32_t>(file, numberAt<uint32_t>(flatbuffer, 0) + kHeaderBytes);
        append(file, asBytes("ET12eh00"));
        appendNumber<uint32_t>(file, kHeaderBytes);
        appendNumber<uint64_t>(file, size);
        appendNumber<uint64_t>(file, aligned(size, kSegmentAlignment));
        appendNumber<uint64_t>(file, m_constants.bytes.size() + m_states.bytes.size());
        append(file, flatbuffer.subspan(8));
        padTo(file, kSegmentAlignment);
        append(file, m_constants.bytes);
        append(file, m_states.bytes);
        return file;
    }

    template <class Item, class Write> auto listOf(const std::vector<Item>& items, Write write) {
        std::vector<decltype(write(items.front()))> entries;
        for (const Item& item : items) entries.push_back(write(item));
        return entries;
    }

    Offset<MethodEntry> methodEntry(const Method& method) {
        const auto slots = listOf(method.table, [&](const Slot& slot) {
            return std::visit([&](const auto& each) { return slotEntry(each); }, slot);
        });
        const auto steps = listOf(method.steps, [&](const Step& step) { return stepEntry(step); });
        const std::vector sequences{CreateSequenceDirect(m_out, &method.inputs, &method.outputs, &steps)};
        const auto kernels = listOf(method.kernels, [&](const std::string& name) {
            const size_t dot = std::min(name.find('.'), name.size());
            return CreateKernelNameDirect(m_out, name.substr(0, dot).c_str(),
                                          name.substr(std::min(dot + 1, name.size())).c_str());
        });
        const auto delegates =
            listOf(method.delegates, [&](const Delegate& delegate) { return delegateEntry(delegate); });
        // Arena 0 is reserved.
        const Ints arenas{0, method.arenaBytes};
        const auto nesting = CreateNestingDirect(m_out, "", "");
        return CreateMethodEntryDirect(m_out, method.name.c_str(), nesting, &slots, &method.inputs, &method.outputs,
                                       &sequences, &kernels, &delegates, &arenas);
    }

    template <class T> Offset<SlotEntry> holding(Offset<T> content) {
        return CreateSlotEntry(m_out, ContentTraits<T>::enum_value, content.Union());
    }

    Offset<SlotEntry> slotEntry(const AttrValue& value) {
        if (const auto* flag = std::get_if<bool>(&value)) return holding(CreateFlagValue(m_out, *flag));
        if (const auto* whole = std::get_if<int64_t>(&value)) return holding(CreateIntValue(m_out, *whole));
        if (const auto* real = std::get_if<double>(&value)) return holding(CreateRealValue(m_out, *real));
        if (const auto* text = std::get_if<std::string>(&value))
            return holding(CreateTextValueDirect(m_out, text->c_str()));
        if (const auto* reals = std::get_if<Floats>(&value)) return holding(CreateRealValuesDirect(m_out, reals));
        ensure(std::holds_alternative<std::monostate>(value), "each argument of a kernel has a slot's type");
        return holding(CreateNoValue(m_out));
    }

    Offset<SlotEntry> slotEntry(const ListSlot& list) {
        if (list.of == ListSlot::Of::Tensors) return holding(CreateTensorSlotsDirect(m_out, &list.members));
        if (list.of == ListSlot::Of::OptionalTensors)
            return holding(CreateOptionalTensorSlotsDirect(m_out, &list.members));
        const Ints wide(list.members.begin(), list.members.end());
        return holding(CreateIntSlotsDirect(m_out, &wide));
    }

    Offset<SlotEntry> slotEntry(const TensorSlot& tensor) {
        const std::vector<int32_t> shape = narrowed(tensor.type.shape);
        const Ints axes = tensor.dimOrder.empty() ? kernels::identityOrder(tensor.type.rank()) : tensor.dimOrder;
        const Bytes order(axes.begin(), axes.end());
        const uint32_t data = tensor.data ? (tensor.offset ? m_states : m_constants).add(tensor.data) : 0;
        const auto address = tensor.offset ? CreateAddress(m_out, 1, *tensor.offset & UINT32_MAX, *tensor.offset >> 32)
                                           : Offset<Address>();
        return holding(
            CreateTensorValueDirect(m_out, codeOf(tensor.type.dtype), 0, &shape, &order, false, data, address));
    }

    Offset<StepEntry> stepEntry(const Step& step) {
        ensure(step.index >= 0, "a plan with obstacles is not written");
        if (step.kind == Step::Kind::Kernel)
            return CreateStepEntry(m_out, Action::KernelStep,
                                   CreateKernelStepDirect(m_out, step.index, &step.arguments).Union());
        return CreateStepEntry(m_out, Action::DelegateStep,
                               CreateDelegateStepDirect(m_out, step.index, &step.arguments).Union());
    }

    /// Payloads are inline, as both vendors' examples have them.
    Offset<DelegateEntry> delegateEntry(const Delegate& delegate) {
        if (m_out.GetSize() + delegate.payload.size() > INT32_MAX - (64 << 20))
            reject("the delegates hold more than the 2 GB that a program can");
        const auto [known, isNew] = m_payloadNumbers.try_emplace(asText(delegate.payload), m_payloads.size());
        if (isNew) {
            m_out.ForceVectorAlignment(delegate.payload.size(), 1, MemoryUse::kAlignment);
            m_payloads.push_back(CreateBlobDirect(m_out, &delegate.payload));
        }
        const auto specs = listOf(delegate.backend.specs, [&](const auto& spec) {
            const Bytes value(spec.second.begin(), spec.second.end());
            return CreateSpecEntryDirect(m_out, spec.first.c_str(), &value);
        });
        const auto place = CreatePayloadPlace(m_out, false, known->second);
        return CreateDelegateEntryDirect(m_out, delegate.backend.id.c_str(), place, &specs);
    }

    flatbuffers::FlatBufferBuilder m_out;
    TensorSegment m_constants, m_states;
    std::vector<Offset<Blob>> m_payloads;
    std::map<std::string_view, uint32_t> m_payloadNumbers;
};

} // namespace

Bytes write(std::span<const Method> methods) { return Writer().write(methods); }

} // namespace dg::pte
