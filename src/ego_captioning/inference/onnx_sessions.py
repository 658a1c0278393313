"""Starts ONNX Runtime, with its telemetry off and no threads of its own."""

import os
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np


def start_session(graph: bytes | Path) -> Any:
    """It computes in the thread that calls it, and several may at once. It keeps `graph`, if bytes."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read on import, before the call below could be made
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    # GELU by tanh is faster than by erf, and differs far less than int8 rounds.
    options.add_session_config_entry("optimization.enable_gelu_approximation", "1")
    options.log_severity_level = 4  # failures raise
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


@cache
def sums_saturate() -> bool:
    """Whether this CPU adds neighbouring products of bytes in 16 bits, as x86 does without VNNI."""
    from onnx import TensorProto, helper, numpy_helper

    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["levels", "weight"], ["sums"])],
        "largest products",
        [helper.make_tensor_value_info("levels", TensorProto.UINT8, [16, 64])],
        [helper.make_tensor_value_info("sums", TensorProto.INT32, [16, 16])],
        [numpy_helper.from_array(np.full((64, 16), 127, np.int8), "weight")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    (sums,) = start_session(model.SerializeToString()).run(None, {"levels": np.full((16, 64), 255, np.uint8)})
    return bool((sums != 64 * 127 * 255).any())
