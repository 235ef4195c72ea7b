// Restates a method's steps as an exported program, whose importer then binds them to ops.

#include "engine/formats/pte/pte.h"
#include "engine/formats/tosa/tosa.h"
#include "engine/formats/vgf/vgf.h"
#include "engine/frontends/pt2/program.h"
#include "engine/kernels/movement.h"
#include "engine/ops/registry.h"
#include "engine/program/portable_kernels.h"
#include "engine/support/text.h"

#include <algorithm>
#include <set>

namespace dg::pte {
namespace {

using pt2::Argument;
using pt2::Instruction;

bool liesChannelsLast(const TensorSlot& tensor) {
    return tensor.dimOrder == kernels::kToChannelsLast ||
           (tensor.type.rank() == 4 && kernels::keepsMemoryOrder(tensor.type.shape, kernels::kToChannelsLast));
}

class Restater {
public:
    Restater(const Method& method, Model& model) : m_method(method), m_model(model) {}

    void run() {
        for (const int slot : m_method.inputs) {
            // The runtime refuses any other number than the one that the file holds.
            if (!tensorAt(slot)) continue;
            m_program.placeholders.push_back({define(slot, "input")});
            m_memory.dimOrders.inputs.push_back(tensorAt(slot)->dimOrder);
        }
        for (const Delegate& delegate : m_method.delegates) describe(delegate);
        for (const Step& step : m_method.steps) {
            within(fmt::format("instruction {}", m_memory.steps), [&] { add(step); });
            ++m_memory.steps;
        }
        m_memory.steps = std::max(m_memory.steps, 1) - 1;
        for (const int slot : m_method.outputs) {
            m_program.outputs.push_back(argumentAt(slot, ""));
            if (tensorAt(slot)) m_memory.dimOrders.outputs.push_back(tensorAt(slot)->dimOrder);
        }
        for (const size_t block : m_stateBlocks)
            std::tie(m_memory.blocks[block].first, m_memory.blocks[block].last) = std::pair(0, m_memory.steps);
        ++m_memory.steps;
        pt2::importProgram(m_program, m_model);

        m_memory.arenaBytes = m_method.arenaBytes;
        m_memory.kernels = m_method.kernels;
        std::ranges::sort(m_memory.kernels);
        m_model.memory = std::make_shared<const MemoryUse>(std::move(m_memory));
    }

private:
    /// What was last written at an offset.
    struct Resident {
        int slot;
        size_t block;
        bool wasRead = false;
    };

    const TensorSlot* tensorAt(int slot) const {
        return slot < 0 ? nullptr : std::get_if<TensorSlot>(&m_method.table[slot]);
    }

    std::vector<int> tensorsAt(int slot) const {
        if (tensorAt(slot)) return {slot};
        const auto* list = std::get_if<ListSlot>(&m_method.table[slot]);
        return list && list->of != ListSlot::Of::Ints ? list->members : std::vector<int>();
    }

    std::string newName(const Type& type, const std::string& stem) {
        std::string name = stem;
        while (m_program.types.contains(name)) name = fmt::format("{}_{}", stem, ++m_uses[stem]);
        m_program.types[name] = type;
        m_program.strides[name] = contiguousStrides(type.shape);
        return name;
    }

    std::string define(int slot, const std::string& stem) {
        const TensorSlot* tensor = tensorAt(slot);
        if (!tensor) reject("a result is not a tensor");
        const std::string name = m_names[slot] = newName(tensor->type, stem);
        if (!tensor->offset || tensor->type.count() == 0) return name;
        m_residents.insert_or_assign(*tensor->offset, Resident{slot, m_memory.blocks.size()});
        m_memory.blocks.push_back(
            {name, -1, tensor->type.byteCount(), m_memory.steps, m_memory.steps, *tensor->offset});
        return name;
    }

    /// A view has no instruction: it is a slot that nothing writes, at the offset of its base.
    Resident* residentUnder(int slot) {
        const TensorSlot& tensor = *tensorAt(slot);
        const auto found = tensor.offset ? m_residents.find(*tensor.offset) : m_residents.end();
        if (found == m_residents.end()) return nullptr;
        const Type& base = tensorAt(found->second.slot)->type;
        const auto isByte = [](DType dtype) { return dtype == DType::I8 || dtype == DType::U8; };
        const bool isAlike = base.dtype == tensor.type.dtype || (isByte(base.dtype) && isByte(tensor.type.dtype));
        return isAlike && base.count() == tensor.type.count() ? &found->second : nullptr;
    }

    /// The ops that read a base's bytes as the view does.
    std::string viewOf(int baseSlot, const TensorSlot& view) {
        const TensorSlot& base = *tensorAt(baseSlot);
        std::string name = m_names.at(baseSlot);
        Type type = base.type;
        const auto apply = [&](const char* op, const char* setting, const AttrValue& value, const Type& result) {
            const Argument operand{"self", {name}};
            name = newName(type = result, "view");
            m_program.instructions.push_back({{name, op}, {operand, {setting, {}, value}}, {name}});
        };
        const auto permute = [&](const Ints& order) {
            apply("aten.permute_copy.default", "dims", order, type.withShape(kernels::reordered(type.shape, order)));
        };
        if (!base.dimOrder.empty()) permute(base.dimOrder);
        const Shape inMemory =
            view.dimOrder.empty() ? view.type.shape : kernels::reordered(view.type.shape, view.dimOrder);
        if (inMemory != type.shape) apply("aten.view_copy.default", "size", inMemory, type.withShape(inMemory));
        if (!view.dimOrder.empty()) permute(kernels::inverseOrder(view.dimOrder));
        if (view.type.dtype != type.dtype) apply("aten.view_copy.dtype", "dtype", view.type.dtype, view.type);
        return name;
    }

    /// Only its size matters, though it takes room in the arena.
    Argument scratchAt(int slot, const std::string& name) {
        const TensorSlot* scratch = tensorAt(slot);
        if (scratch && scratch->offset)
            m_memory.blocks.push_back(
                {name, -1, scratch->type.byteCount(), m_memory.steps, m_memory.steps, *scratch->offset});
        return {name, {}, scratch ? scratch->type.byteCount() : 0};
    }

    std::string read(int slot) {
        const TensorSlot& tensor = *tensorAt(slot);
        Resident* resident = residentUnder(slot);
        if (resident) {
            resident->wasRead = true;
            m_memory.blocks[resident->block].last = m_memory.steps;
        }
        if (m_names.contains(slot)) return m_names.at(slot);
        if (resident && !tensor.data) return m_names[slot] = viewOf(resident->slot, tensor);
        return addStored(slot, tensor);
    }

    std::string addStored(int slot, const TensorSlot& tensor) {
        const std::string name =
            define(slot, !tensor.name.empty() ? tensor.name : (tensor.offset ? "state" : "constant"));
        if (tensor.offset && tensor.type.count() > 0) m_stateBlocks.push_back(m_memory.blocks.size() - 1);
        if (tensor.data && !tensor.offset && m_counted.insert(tensor.data.bytes().data()).second)
            m_memory.constantBytes += tensor.type.byteCount();
        const bool startsEmpty =
            !tensor.external && tensor.type.dtype != DType::Other && (tensor.offset || tensor.type.count() == 0);
        if (tensor.data || startsEmpty) {
            const Tensor zeros = Tensor::lazy(tensor.type, [type = tensor.type] { return Tensor(type); });
            m_program.placeholders.push_back({name, name, tensor.data ? tensor.data : zeros});
        } else {
            m_program.instructions.push_back(
                {.origin = {name, "constant"},
                 .results = {name},
                 .obstacle = tensor.external ? "its data is in another file. Put the .ptd beside the program"
                                             : "its data is missing, or of an unknown type"});
        }
        if (!tensor.data && startsEmpty && tensor.type.count() > 0)
            m_model.warnings.push_back(
                {Warning::Kind::Model, fmt::format("The file gives '{}' no first value. Zeros are used here.", name)});
        return name;
    }

    Argument argumentAt(int slot, const std::string& name) {
        Argument argument{.name = name, .understood = !m_computed.contains(slot)};
        const auto* list = std::get_if<ListSlot>(&m_method.table[slot]);
        if (const auto* value = std::get_if<AttrValue>(&m_method.table[slot])) {
            const auto* code = name.ends_with("dtype") ? std::get_if<int64_t>(value) : nullptr;
            argument.value = code ? AttrValue(dtypeOf(*code)) : *value;
        } else if (list && list->of == ListSlot::Of::Ints) {
            Ints items;
            for (const int item : list->members) {
                const auto* whole = std::get_if<int64_t>(std::get_if<AttrValue>(&m_method.table[item]));
                argument.understood &= whole && !m_computed.contains(item);
                items.push_back(whole ? *whole : 0);
            }
            argument.value = items;
        } else {
            argument.isTensorList = list != nullptr;
            for (const int item : tensorsAt(slot)) argument.tensors.push_back(tensorAt(item) ? read(item) : "");
        }
        return argument;
    }

    void finish(Instruction instruction, const std::vector<int>& results) {
        const std::string stem = instruction.origin.name;
        for (const int slot : results) instruction.results.push_back(define(slot, stem));
        if (!results.empty()) instruction.origin.name = instruction.results.front();
        m_program.instructions.push_back(std::move(instruction));
    }

    void add(const Step& step) {
        if (step.arguments.empty()) reject("it has no arguments");
        if (step.kind == Step::Kind::Kernel) return addKernel(m_method.kernels[step.index], step.arguments);
        if (step.kind == Step::Kind::Delegate) return addDelegate(step.index, step.arguments);
        if (step.kind == Step::Kind::Jump) return m_conditions.push_back(step.arguments[0]);
        const int source = step.arguments[0], destination = step.arguments[1];
        if (!tensorAt(source) || !tensorAt(destination)) return void(m_computed.insert(destination));
        if (m_conditions.empty()) return void(m_names[destination] = read(source));
        Instruction join{.origin = {"branch_result", "move"},
                         .obstacle = "it depends on a jump, and control flow is not run"};
        for (const int slot : {m_conditions.front(), source, destination})
            if (slot == source || m_names.contains(slot)) join.arguments.push_back(argumentAt(slot, ""));
        finish(std::move(join), {destination});
    }

    void addKernel(const std::string& name, const std::vector<int>& slots) {
        const Kernel* kernel = kernelNamed(name);
        const bool givesNumber = !kernel && (name.starts_with("executorch_prim::") || name.starts_with("aten::sym_") ||
                                             name == "aten::_local_scalar_dense");
        if (givesNumber && !tensorAt(slots.back())) return void(m_computed.insert(slots.back()));
        const auto last =
            std::ranges::find_if(slots.rbegin(), slots.rend(), [&](int slot) { return !tensorsAt(slot).empty(); });
        const std::vector<int> results = last == slots.rend() ? std::vector<int>() : tensorsAt(*last);
        std::string op = kernel ? kernel->op : name;
        if (const size_t colons = op.find("::"); colons != std::string::npos) op.replace(colons, 2, ".");
        Instruction instruction{{std::string(shortName(op)), op}};
        if (!kernel || slots.size() <= kernel->arguments.size() || results.empty()) {
            instruction.obstacle = "Delegraph does not know this kernel";
            for (const int slot : slots)
                if (slot != slots.back() && std::ranges::count(results, slot) == 0)
                    instruction.arguments.push_back(argumentAt(slot, ""));
            return finish(std::move(instruction), results);
        }
        for (size_t i = 0; const Kernel::Argument& argument : kernel->arguments) {
            const int slot = slots[i++];
            const bool isScratch = argument.kind == Kernel::Argument::Kind::Scratch;
            instruction.arguments.push_back(isScratch ? scratchAt(slot, argument.name)
                                                      : argumentAt(slot, argument.name));
        }
        // Its amounts go by the order in memory, which the op takes to be channels-last.
        if (const TensorSlot* image = op == "cortex_m.pad.default" ? tensorAt(slots[0]) : nullptr;
            image && !liesChannelsLast(*image))
            instruction.obstacle = "it is run only on channels-last images";
        // An out variant takes its dtype from its result.
        const OpDef* def = findOp(op);
        if (def && tensorAt(results[0]) &&
            std::ranges::count(def->schema.settings, "dtype", &Schema::Setting::name) > 0 &&
            std::ranges::count(kernel->arguments, "dtype", &Kernel::Argument::name) == 0)
            instruction.arguments.push_back({"dtype", {}, tensorAt(results[0])->type.dtype});
        finish(std::move(instruction), results);
    }

    void describe(const Delegate& delegate) {
        const auto header = catchRejection([&] { return headerOf(delegate); });
        m_headers.push_back(header.value_or(PayloadHeader{{{"header", header ? "" : header.error().what()}}}));
        if (const auto scratchBytes = m_headers.back().scratchBytes)
            (m_memory.npu ? *m_memory.npu : m_memory.npu.emplace()).include({*scratchBytes});
        DelegateFacts facts{delegate.backend.id, std::ssize(delegate.payload), m_headers.back().facts,
                            delegate.backend.specs};
        m_model.delegates.push_back(std::move(facts));
    }

    /// The file does not say where a delegate's inputs end. Where its payload does not either, they end with the last
    /// one that has a value, or that lies over a tensor which nothing has read yet.
    size_t guessInputCount(const std::vector<int>& slots) {
        size_t count = slots.size() - 1;
        const auto hasValue = [&](int slot) {
            return !tensorAt(slot) || tensorAt(slot)->data || m_names.contains(slot) ||
                   (residentUnder(slot) && !residentUnder(slot)->wasRead);
        };
        while (count > 1 && !hasValue(slots[count - 1])) --count;
        return count;
    }

    void addDelegate(int index, const std::vector<int>& slots) {
        const Delegate& delegate = m_method.delegates[index];
        Instruction instruction{.origin = {fmt::format("partition#{}", index), delegate.backend.id},
                                .obstacle = "its payload is compiled for other hardware or another runtime"};
        std::optional<size_t> inputs = m_headers[index].inputs;
        if (const bool isTosa = delegate.backend.id == kTosaBackend; isTosa || delegate.backend.id == kVgfBackend) {
            const auto body = catchRejection([&] { return share((isTosa ? readTosa : readVgf)(delegate.payload)); });
            if (body)
                std::tie(instruction.body, instruction.partition, inputs) =
                    std::tuple(*body, index, (*body)->inputs.size());
            instruction.obstacle = body ? "" : body.error().what();
        }
        instruction.facts = m_headers[index].facts;
        const size_t count = inputs && *inputs < slots.size() ? *inputs : guessInputCount(slots);
        for (const int slot : std::span(slots).first(count)) instruction.arguments.push_back(argumentAt(slot, ""));
        finish(std::move(instruction), {slots.begin() + static_cast<ptrdiff_t>(count), slots.end()});
    }

    const Method& m_method;
    Model& m_model;
    pt2::Program m_program;
    MemoryUse m_memory;
    std::vector<PayloadHeader> m_headers;
    std::map<int, std::string> m_names;
    std::map<std::string, int> m_uses;
    std::map<int64_t, Resident> m_residents;
    std::vector<size_t> m_stateBlocks;
    std::vector<int> m_conditions;
    /// Numbers that are only known while the program runs.
    std::set<int> m_computed;
    std::set<const uint8_t*> m_counted;
};

void addExternalData(Method& method, const std::function<ExternalData()>& external) {
    std::optional<ExternalData> data;
    for (Slot& slot : method.table) {
        auto* tensor = std::get_if<TensorSlot>(&slot);
        if (!tensor || !tensor->external) continue;
        if (!data) data = external();
        if (!data->contains(tensor->name)) continue;
        const Tensor& found = data->at(tensor->name);
        if (found.dtype() != tensor->type.dtype || found.count() != tensor->type.count())
            reject("the .ptd file holds '{}' as {}, and the program needs {}", tensor->name, toString(found.type()),
                   toString(tensor->type));
        tensor->data = found.retyped(tensor->type);
    }
}

} // namespace

Model read(ByteView file, const std::string& method, const std::function<ExternalData()>& external) {
    Method found = readMethod(file, method).first;
    if (external) addExternalData(found, external);
    Model model{.format = "ExecuTorch", .method = found.name};
    within(found.name, [&] { Restater(found, model).run(); });
    return model;
}

} // namespace dg::pte
