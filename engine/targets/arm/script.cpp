#include "engine/support/text.h"
#include "engine/targets/arm/arm.h"

namespace dg::arm {

ExecuTorchScript script(std::string_view backend, std::string_view specArguments, const Settings& settings) {
    const bool isTosa = backend == "TOSA";
    const std::string module = lowercase(backend);
    const std::string code = fmt::format(R"(def compile_spec():
    from executorch.backends.arm.{0}.compile_spec import {2}CompileSpec

    return {2}CompileSpec({3})


def backend(program):
    from executorch.backends.arm.{0}.partitioner import {1}Partitioner
    from torch.fx.passes.operator_support import create_op_support

    check = create_op_support(lambda _, node: not stays_on_cpu(node))
    return None, {1}Partitioner(compile_spec(), additional_checks=[check])
)",
                                         module, backend, isTosa ? "Tosa" : backend, specArguments);
    ExecuTorchScript result{code};
    if (settings.spec.integers && !settings.castsIntToFloat)
        result.differences.emplace_back("ExecuTorch also delegates casts from integers to f32, if the model has any");
    return result;
}

ExecuTorchScript ethosScript(const VelaSettings& velaSettings, const Settings& settings) {
    // The names of a user's own sections are any text, which must not become code.
    if (!velaSettings.ini.empty()) {
        ExecuTorchScript result = script("EthosU", fmt::format(R"("{}")", velaSettings.accelerator()), settings);
        result.differences.emplace_back(
            "the option vela_ini, with its system and memory mode, optimise and arena_bytes");
        return result;
    }
    std::string arguments = fmt::format(R"("{}", "{}", "{}")", velaSettings.accelerator(), velaSettings.systemConfig,
                                        velaSettings.memoryMode);
    if (const std::vector<std::string> flags = velaSettings.schedulingFlags(); !flags.empty())
        arguments += fmt::format(R"(, extra_flags=["{}"])", join(flags, R"(", ")"));
    return script("EthosU", arguments, settings);
}

} // namespace dg::arm
