"""Rewrites an ONNX graph so that its linear layers and convolutions multiply 8-bit integers.

A transformer has a few huge values that would flatten the rest. So a rotation spreads each over 32 channels,
and each token gets a scale of its own. That needs no calibration photos.
"""

import itertools
import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import onnx_ir as ir
from onnx_ir.passes.common import RemoveUnusedNodesPass

_ROTATED_CHANNELS = 32
_FEWEST_CHANNELS = 32  # so the layer that reads the pixels stays exact
_TINY = np.float32(1e-12)
_ZERO = np.uint8(128)
_END = np.iinfo(np.int64).max


def quantise(model: ir.Model, *, sums_saturate: bool) -> None:
    """In place. `sums_saturate` is for a CPU that adds neighbouring products in 16 bits."""
    model.opset_imports["com.microsoft"] = 1
    rewriter = _Rewriter(model.graph, sums_saturate)
    for node in list(model.graph):
        if node.op_type == "MatMul":
            rewriter.linear(node)
        elif node.op_type == "Conv":
            rewriter.convolution(node)
    RemoveUnusedNodesPass()(model)


@cache
def _rotation(size: int) -> np.ndarray:
    """Hadamard's matrix. The mixed signs keep an input of one sign from piling up in one channel."""
    matrix = np.ones((1, 1))
    while len(matrix) < size:
        matrix = np.block([[matrix, matrix], [matrix, -matrix]])
    signs = np.where(np.random.default_rng(0).random((size, 1)) < 0.5, -1, 1)
    return (signs * matrix / math.sqrt(size)).astype(np.float32)


def _rounded(weight: np.ndarray, sums_saturate: bool) -> tuple[np.ndarray, np.ndarray]:
    """(inputs, outputs) as levels, and each output's step."""
    reach = np.abs(weight).max(0)
    if sums_saturate:  # they cannot while the sum of two neighbours' weights fits a byte too
        reach = np.maximum(reach, np.abs(weight[:-1:2] + weight[1::2]).max(0))
    steps = np.maximum(reach, _TINY) / np.float32(127)
    return np.rint(weight / steps).astype(np.int8), steps


def _constant(value: ir.Value | None) -> np.ndarray | None:
    return None if value is None or value.const_value is None else value.const_value.numpy()


class _Rewriter:
    def __init__(self, graph: ir.Graph, sums_saturate: bool) -> None:
        self.graph, self.sums_saturate = graph, sums_saturate
        self.names = (f"int8_{number}" for number in itertools.count())
        self.new_nodes: list[ir.Node] = []
        self.tokens: dict[ir.Value, tuple[ir.Value, ir.Value]] = {}  # queries, keys and values share theirs

    def linear(self, node: ir.Node) -> None:
        states, weight = node.inputs[0], _constant(node.inputs[1])
        if states is None or weight is None or weight.ndim != 2 or len(weight) < _FEWEST_CHANNELS:
            return
        rotation = _rotation(math.gcd(len(weight), _ROTATED_CHANNELS))
        if states not in self.tokens:
            self.tokens[states] = self._round_tokens(states, len(weight), rotation)
        levels, steps = self.tokens[states]
        rotated = (rotation.T @ weight.reshape(-1, len(rotation), weight.shape[1])).reshape(weight.shape)
        products = self._multiply(levels, np.float32(1), _ZERO, rotated)
        self._replace(node, self._add("Mul", products, steps))

    def _round_tokens(self, states: ir.Value, width: int, rotation: np.ndarray) -> tuple[ir.Value, ir.Value]:
        groups = self._add("Reshape", states, [-1, len(rotation)])
        rows = self._add("Reshape", self._add("MatMul", groups, rotation), [-1, width])
        # Both ends are found sooner than a copy without signs is written.
        highest, lowest = (self._add(end, rows, [1], keepdims=0) for end in ("ReduceMax", "ReduceMin"))
        reach = self._add("Add", self._add("Max", highest, self._add("Neg", lowest)), _TINY)
        steps = self._add("Div", reach, np.float32(127))
        zeros = self._add("Expand", _ZERO, self._add("Shape", steps))
        levels = self._add("QuantizeLinear", rows, steps, zeros, axis=0)
        steps_shape = self._add("Concat", self._add("Shape", states, end=-1), [1], axis=0)
        levels = self._add("Reshape", levels, self._add("Shape", states))
        return levels, self._add("Reshape", steps, steps_shape)

    def convolution(self, node: ir.Node) -> None:
        """As a product with each pixel's neighbours, since ONNX Runtime's `ConvInteger` is slow.

        One scale serves the whole input, so the graph must get one photo at a time.
        """
        states, weight, bias = node.inputs[0], *map(_constant, (*node.inputs[1:], None)[:2])
        settings = {name: attribute.value for name, attribute in node.attributes.items()}
        if weight is None or weight.ndim != 4 or weight.shape[1] < _FEWEST_CHANNELS:
            return
        if settings.get("group", 1) != 1 or settings.get("auto_pad", "NOTSET") != "NOTSET":
            return
        if bias is None and any(value is not None for value in node.inputs[2:]):
            return
        pixels = self._add("Transpose", states, perm=[0, 2, 3, 1])  # the runtime cancels these in pairs
        levels, step, zero = self._add_node("DynamicQuantizeLinear", [pixels], outputs=3).outputs
        if any(pads := settings.get("pads", ())):
            levels = self._add("Pad", levels, [0, *pads[:2], 0, 0, *pads[2:], 0], zero)
        kernel, strides = np.array(weight.shape[2:]), settings.get("strides", (1, 1))
        if max(*kernel, *strides) > 1:
            dilations, neighbours = np.array(settings.get("dilations", (1, 1))), []
            for place in np.ndindex(*kernel):
                ends = [end or _END for end in (place - kernel + 1) * dilations]
                neighbours.append(self._add("Slice", levels, place * dilations, ends, [1, 2], strides))
            levels = self._add("Concat", *neighbours, axis=3)
        matrix = weight.transpose(2, 3, 1, 0).reshape(-1, len(weight))
        products = self._multiply(levels, step, zero, matrix, bias)
        self._replace(node, self._add("Transpose", products, perm=[0, 3, 1, 2]))

    def _multiply(
        self, levels: ir.Value, step: Any, zero: Any, weight: np.ndarray, bias: Any = None
    ) -> ir.Value:
        weight_levels, steps = _rounded(weight, self.sums_saturate)
        inputs = [levels, weight_levels, step, steps, zero, None, bias]
        return self._add_node("MatMulIntegerToFloat", inputs, domain="com.microsoft").outputs[0]

    def _add(self, operator: str, *inputs: Any, **attributes: Any) -> ir.Value:
        return self._add_node(operator, inputs, attributes=attributes).outputs[0]

    def _add_node(self, operator: str, inputs: Sequence[Any], outputs: int = 1, **options: Any) -> ir.Node:
        values = [ir.Value(name=next(self.names)) for _ in range(outputs)]
        self.new_nodes.append(ir.node(operator, list(map(self._value, inputs)), outputs=values, **options))
        return self.new_nodes[-1]

    def _value(self, given: Any) -> ir.Value | None:
        if given is None or isinstance(given, ir.Value):
            return given
        value = ir.Value(name=next(self.names), const_value=ir.tensor(np.asarray(given, order="C")))
        self.graph.register_initializer(value)
        return value

    def _replace(self, node: ir.Node, output: ir.Value) -> None:
        ir.convenience.replace_nodes_and_values(
            self.graph, node, [node], self.new_nodes, node.outputs, [output]
        )
        self.new_nodes = []
