// Registers the NPUs' backends in ExecuTorch's own runtime. Each hands its payload and its tensors to Python.
#include <executorch/runtime/backend/interface.h>
#include <executorch/runtime/kernel/kernel_runtime_context.h>
#include <executorch/runtime/kernel/operator_registry.h>

#include <vector>

using namespace executorch::runtime;

namespace {

using Handler = bool (*)(const void* payload, size_t size, size_t tensors, void** data, const size_t* sizes);
Handler handler = nullptr;

struct StandIn final : BackendInterface {
    bool is_available() const override { return true; }

    Result<DelegateHandle*> init(BackendInitContext&, FreeableBuffer* payload, ArrayRef<CompileSpec>) const override {
        return payload;
    }

    Error execute(BackendExecutionContext&, DelegateHandle* handle, Span<EValue*> arguments) const override {
        std::vector<void*> data;
        std::vector<size_t> sizes;
        for (EValue* argument : arguments) {
            data.push_back(argument->toTensor().mutable_data_ptr());
            sizes.push_back(argument->toTensor().nbytes());
        }
        const auto& payload = *static_cast<FreeableBuffer*>(handle);
        const bool ran = handler(payload.data(), payload.size(), data.size(), data.data(), sizes.data());
        return ran ? Error::Ok : Error::Internal;
    }
} backend;

// The wheel has no Cortex-M kernels, so its own stand in for them. The firmware's judge runs the real ones.

void quantize(KernelRuntimeContext& context, Span<EValue*> arguments) {
    get_op_function_from_registry("quantized_decomposed::quantize_per_tensor.out").get()(context, arguments);
}

void dequantize(KernelRuntimeContext& context, Span<EValue*> arguments) {
    EValue noOutputType;
    std::vector<EValue*> longer(arguments.begin(), arguments.end());
    longer.insert(longer.end() - 2, &noOutputType);
    get_op_function_from_registry("quantized_decomposed::dequantize_per_tensor.out")
        .get()(context, {longer.data(), longer.size()});
}

} // namespace

extern "C" bool standIn(Handler given) {
    handler = given;
    for (const char* name : {"EthosUBackend", "NeutronBackend", "VgfBackend"})
        if (register_backend({name, &backend}) != Error::Ok) return false;
    static const Kernel kernels[] = {Kernel("cortex_m::quantize_per_tensor.out", quantize),
                                     Kernel("cortex_m::dequantize_per_tensor.out", dequantize)};
    return register_kernels(kernels) == Error::Ok;
}
