#include "engine/containers/wire_bytes.h"
#include "engine/formats/flat_fields.h"
#include "engine/formats/pte/pte.h"
#include "engine/kernels/movement.h"
#include "engine/support/text.h"

#include <pte_generated.h>

#include <algorithm>

namespace dg::pte {
namespace {

using namespace pte_wire;
using flatbuffers::GetString;

constexpr int64_t kLargestArena = int64_t{1} << 48;

template <class T> const T& present(const T* table) {
    if (!table) reject("the file is damaged: one of its tables is missing");
    return *table;
}

ByteView viewOf(const Blob& blob) {
    return blob.bytes() ? ByteView(blob.bytes()->data(), blob.bytes()->size()) : ByteView();
}

class Reader {
public:
    Reader(ByteView bytes, const File& file, const MethodEntry& entry) : m_bytes(bytes), m_file(file), m_entry(entry) {}

    Method read() {
        Method method{GetString(m_entry.name())};
        for (const int64_t size : itemsOf<int64_t>(m_entry.arena_sizes())) {
            if (size < 0 || size > kLargestArena - method.arenaBytes) reject("an arena's size is {}", size);
            const bool isFirst = m_arenaStarts.empty();
            m_arenaStarts.push_back(method.arenaBytes);
            // Number 0 stands for the constants, which are in no arena.
            if (!isFirst) method.arenaBytes += size;
        }
        for (const auto* slot : itemsOf<const SlotEntry*>(m_entry.slots())) method.table.push_back(slotOf(*slot));
        method.inputs = slotsIn(m_entry.inputs());
        method.outputs = slotsIn(m_entry.outputs());
        for (const auto* kernel : itemsOf<const KernelName*>(m_entry.kernels())) {
            const std::string overload = GetString(kernel->overload());
            method.kernels.push_back(GetString(kernel->name()) + (overload.empty() ? "" : "." + overload));
        }
        for (const auto* delegate : itemsOf<const DelegateEntry*>(m_entry.delegates()))
            method.delegates.push_back(delegateOf(*delegate));
        for (const auto* sequence : itemsOf<const Sequence*>(m_entry.sequences()))
            for (const auto* step : itemsOf<const StepEntry*>(sequence->steps()))
                if (step->action_type() != Action::FreeStep) method.steps.push_back(stepOf(*step));
        return method;
    }

private:
    int slotAt(int64_t index) const {
        entryAt(m_entry.slots(), index, "value");
        return static_cast<int>(index);
    }

    template <class Vector> std::vector<int> slotsIn(const Vector* vector, bool allowsNone = false) const {
        std::vector<int> slots;
        for (const int64_t index : itemsOf<int64_t>(vector))
            slots.push_back(allowsNone && index == -1 ? -1 : slotAt(index));
        return slots;
    }

    ByteView segment(uint32_t index) const {
        const Segment& entry = entryAt(m_file.segments(), index, "segment");
        if (entry.size() == 0) return {};
        if (asText(partOf(m_bytes, 8, 4)) != "eh00") reject("it has segments, but no header that says where");
        const auto start = numberAt<uint64_t>(m_bytes, 24);
        return partOf(partOf(m_bytes, start, m_bytes.size() - std::min<uint64_t>(start, m_bytes.size())),
                      entry.offset(), entry.size());
    }

    ByteView dataOf(const TensorValue& tensor, int64_t size) const {
        const SegmentParts* parts = m_file.constants();
        if (tensor.address())
            parts =
                &entryAt(m_file.states(), tensor.extras() ? static_cast<int64_t>(tensor.extras()->state_segment()) : 0,
                         "state segment");
        if (!parts || flatbuffers::VectorLength(parts->offsets()) == 0)
            return partOf(viewOf(entryAt(m_file.inline_constants(), tensor.data_index(), "constant")), 0, size);
        if (tensor.data_index() >= parts->offsets()->size()) reject("constant {} does not exist", tensor.data_index());
        return partOf(segment(parts->segment()), itemAt(*parts->offsets(), tensor.data_index()), size);
    }

    TensorSlot tensorOf(const TensorValue& tensor) {
        TensorSlot slot{{dtypeOf(tensor.type()), itemsOf<int64_t>(tensor.shape())}};
        const int64_t size = slot.type.byteCount();
        if (const Address* address = tensor.address()) {
            if (address->arena() >= m_arenaStarts.size() || address->high() >= (kLargestArena >> 32))
                reject("a tensor lies outside the arenas");
            slot.offset = m_arenaStarts[address->arena()] + (int64_t{address->high()} << 32) + address->low();
        }
        if (tensor.extras())
            std::tie(slot.name, slot.external) =
                std::pair(GetString(tensor.extras()->name()), tensor.extras()->is_external());
        const Ints given = itemsOf<int64_t>(tensor.dim_order());
        const Ints order =
            given.empty() ? kernels::identityOrder(slot.type.rank()) : kernels::checkedOrder(given, slot.type.rank());
        if (!std::ranges::is_sorted(order)) slot.dimOrder = order;
        if (tensor.data_index() == 0 || slot.external || slot.type.dtype == DType::Other) return slot;

        const ByteView bytes = dataOf(tensor, size);
        // Views of a constant share its bytes, in the file and here.
        Tensor& stored = m_data[{bytes.data(), size}];
        if (!stored) stored = Tensor({DType::U8, {size}}, Bytes(bytes.begin(), bytes.end()));
        slot.data = stored.retyped(slot.type.withShape(kernels::reordered(slot.type.shape, order)));
        if (!std::ranges::is_sorted(order)) slot.data = kernels::permute(slot.data, kernels::inverseOrder(order));
        return slot;
    }

    Slot slotOf(const SlotEntry& entry) {
        using enum ListSlot::Of;
        if (const auto* tensor = entry.content_as_TensorValue()) return tensorOf(*tensor);
        if (const auto* whole = entry.content_as_IntValue()) return AttrValue(whole->value());
        if (const auto* flag = entry.content_as_FlagValue()) return AttrValue(flag->value());
        if (const auto* real = entry.content_as_RealValue()) return AttrValue(real->value());
        if (const auto* text = entry.content_as_TextValue()) return AttrValue(GetString(text->value()));
        if (const auto* reals = entry.content_as_RealValues()) return AttrValue(itemsOf<double>(reals->values()));
        if (const auto* flags = entry.content_as_FlagValues()) return AttrValue(itemsOf<int64_t>(flags->values()));
        if (const auto* list = entry.content_as_IntSlots()) return ListSlot{Ints, slotsIn(list->slots())};
        if (const auto* list = entry.content_as_TensorSlots()) return ListSlot{Tensors, slotsIn(list->slots())};
        if (const auto* list = entry.content_as_OptionalTensorSlots())
            return ListSlot{OptionalTensors, slotsIn(list->slots(), /*allowsNone=*/true)};
        return AttrValue();
    }

    Step stepOf(const StepEntry& entry) const {
        if (const auto* call = entry.action_as_KernelStep()) {
            entryAt(m_entry.kernels(), call->kernel(), "operator");
            return {Step::Kind::Kernel, call->kernel(), slotsIn(call->slots())};
        }
        if (const auto* call = entry.action_as_DelegateStep()) {
            entryAt(m_entry.delegates(), call->delegate(), "delegate");
            return {Step::Kind::Delegate, call->delegate(), slotsIn(call->slots())};
        }
        if (const auto* move = entry.action_as_MoveStep())
            return {Step::Kind::Move, 0, {slotAt(move->source()), slotAt(move->destination())}};
        return {Step::Kind::Jump, 0, {slotAt(present(entry.action_as_JumpStep()).condition())}};
    }

    Delegate delegateOf(const DelegateEntry& entry) const {
        const PayloadPlace& place = present(entry.payload());
        const ByteView payload = place.in_segment()
                                     ? segment(place.index())
                                     : viewOf(entryAt(m_file.inline_payloads(), place.index(), "payload"));
        Delegate delegate{{GetString(entry.backend())}, {payload.begin(), payload.end()}};
        for (const auto* spec : itemsOf<const SpecEntry*>(entry.specs()))
            delegate.backend.specs.emplace_back(GetString(spec->key()), asText(bytesOf(spec->value())));
        return delegate;
    }

    ByteView m_bytes;
    const File& m_file;
    const MethodEntry& m_entry;
    dg::Ints m_arenaStarts;
    std::map<std::pair<const uint8_t*, int64_t>, Tensor> m_data;
};

} // namespace

std::pair<Method, std::vector<std::string>> readMethod(ByteView file, const std::string& name) {
    // The segments are no part of the flatbuffer, and may be larger than one can be.
    flatbuffers::Verifier verifier =
        verifierFor(file.first(std::min<size_t>(file.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1)));
    if (!VerifyFileBuffer(verifier)) reject("the ExecuTorch program is cut short or damaged. Export or copy it again");
    const File& root = *GetFile(file.data());
    std::vector<std::string> names;
    for (const auto* entry : itemsOf<const MethodEntry*>(root.methods())) names.push_back(GetString(entry->name()));
    const auto found = std::ranges::find(names, name.empty() ? "forward" : name);
    if (found == names.end() && !name.empty())
        rejectUsage("there is no method '{}'; the program has {}", name, join(names, ", "));
    return {
        Reader(file, root, entryAt(root.methods(), found == names.end() ? 0 : found - names.begin(), "method")).read(),
        names};
}

} // namespace dg::pte
