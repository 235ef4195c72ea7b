#include "engine/targets/neutron/neutron.h"

namespace dg::neutron {

ExecuTorchScript script(const Options& options) {
    const auto python = [&](const char* key) { return options.flag(key) ? "True" : "False"; };
    const std::string code =
        fmt::format(R"(def backend(program):
    from executorch.backends.nxp.backend.custom_delegation_options import CustomDelegationOptions
    from executorch.backends.nxp.backend.neutron_target_spec import NeutronTargetSpec
    from executorch.backends.nxp.edge_passes.neutron_edge_pass_manager import NeutronEdgePassManager
    from executorch.backends.nxp.neutron_partitioner import NXP_DO_NOT_DELEGATE, NeutronPartitioner
    from executorch.backends.nxp.nxp_backend import generate_neutron_compile_spec

    class Partitioner(NeutronPartitioner):
        def partition(self, program):
            for node in filter(stays_on_cpu, program.graph.nodes):
                node.meta[NXP_DO_NOT_DELEGATE] = True
            return super().partition(program)

    spec = generate_neutron_compile_spec(
        "imxrt700",
        use_neutron_for_format_conversion={},
        fetch_constants_to_sram={},
        dump_kernel_selection_code={},
        use_profiling={},
    )
    options = CustomDelegationOptions(allow_no_op_partitions={})
    whole = [{}]
    partitioner = Partitioner(spec, NeutronTargetSpec("imxrt700"), options, program.state_dict, preserve_ops=whole)
    return NeutronEdgePassManager(), partitioner
)",
                    python("use_neutron_for_format_conversion"), python("fetch_constants_to_sram"),
                    python("dump_kernel_selection_code"), python("use_profiling"), python("allow_no_op_partitions"),
                    options.flag("preserve_ops")
                        ? "torch.ops.aten.prelu.default, torch.ops.aten.pad.default, torch.ops.aten.hardswish.default"
                        : "");
    return {code};
}

} // namespace dg::neutron
