"""NNCF's post-training quantization. ExecuTorch's quantizer for the target tells it which tensors get 8 bits."""

import logging
import os
import time

import torch
from torchao.quantization.pt2e.quantizer import DerivedQuantizationSpec, FixedQParamsQuantizationSpec

from tests.conformance.executorch_arm import arm_backend
from tests.conformance.neutron_judges import neutron_pipeline

# It would send usage statistics otherwise.
os.environ["NNCF_CI"] = "1"


def quantizer_for(target):
    if target == "imxrt700":
        nxp = neutron_pipeline()
        return nxp.NeutronQuantizer(nxp.neutron_target_spec)
    from executorch.backends.arm.quantizer import get_symmetric_quantization_config

    return arm_backend(target)[0].set_global(get_symmetric_quantization_config())


def without_given_scales(quantizer):
    """NNCF knows no scale that is fixed or derived. So biases, and Neutron's fixed results, stay in float for it."""
    annotate, unknown = quantizer.annotate, DerivedQuantizationSpec | FixedQParamsQuantizationSpec

    def annotate_the_rest(graph):
        annotated = annotate(graph)
        for node in annotated.graph.nodes:
            if annotation := node.meta.get("quantization_annotation"):
                specs = annotation.input_qspec_map.items()
                annotation.input_qspec_map = {operand: spec for operand, spec in specs if not isinstance(spec, unknown)}
                if isinstance(annotation.output_qspec, unknown):
                    annotation.output_qspec = None
        return annotated

    quantizer.annotate = annotate_the_rest
    return quantizer


def top_one(module, target, accurate, calibration, images, labels):
    """Of its Q/DQ graph, in percent; and the seconds that it took, less the export and the decoding of images."""
    import nncf
    from nncf.experimental.torch.fx import quantize_pt2e

    nncf.set_log_level(logging.ERROR)
    graph = torch.export.export(module, (calibration[0],), strict=True).module(check_guards=False)
    quantizer = without_given_scales(quantizer_for(target))
    with torch.no_grad():
        start = time.perf_counter()
        quantized = quantize_pt2e(
            graph, quantizer, nncf.Dataset(calibration), fast_bias_correction=not accurate, smooth_quant=accurate
        )
        seconds = time.perf_counter() - start
        hits = sum(quantized(image).argmax().item() == label for image, label in zip(images, labels, strict=True))
    return 100 * hits / len(labels), seconds
