"""Writes one decoding step of an int8 model as ONNX graphs, with the same weights.

Usage: onnx_peer.py MODEL OUT. The graphs use ONNX Runtime's fused operators, as its own model
builder does. There is a graph for each combination of float or int8 weights and of grouped or
plain attention, and the benchmark compares with the fastest. If query heads share key heads, there
are only grouped graphs.
"""

import itertools
import json
import sys
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

FUSED = "com.microsoft"


class Graph:
    """Builds the ONNX graph of one decoding step, node by node."""

    def __init__(self, folder: Path, weights: str, attention: str) -> None:
        self.config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
        self.stored = load_file(folder / "model.safetensors")
        self.is_int8, self.is_grouped = weights == "int8", attention == "grouped"
        self.heads = self.config["num_attention_heads"]
        self.size = self.config.get("head_dim") or self.config["hidden_size"] // self.heads
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        frequencies = self.config["rope_theta"] ** (-np.arange(0, self.size, 2) / self.size)
        angles = np.outer(np.arange(self.config["max_position_embeddings"]), frequencies)
        self.angles = [self.constant(f(angles).astype(np.float32)) for f in (np.cos, np.sin)]

    def constant(self, values: ArrayLike) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(values), name))
        return name

    def node(
        self, kind: str, *inputs: str, outputs: tuple[str, ...] = (), **settings: float | str
    ) -> str:
        outputs = outputs or (f"value{len(self.nodes)}",)
        self.nodes.append(helper.make_node(kind, inputs, outputs, **settings))
        return outputs[0]

    def matrix(self, name: str) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
        return self.stored[f"model.{name}.weight"], self.stored[f"model.{name}.weight_scale"]

    def linear(self, name: str, x: str) -> str:
        quantized, scales = self.matrix(name)
        if self.is_int8:
            factors = self.constant(quantized.T), self.constant(scales[:, 0])
            return self.node("DynamicQuantizeMatMul", x, *factors, domain=FUSED)
        return self.node("MatMul", x, self.constant((quantized * scales).T))

    def norm(self, name: str, x: str) -> str:
        # A pretrained model's norm weights stay in bf16 when it is exported.
        weight = self.constant(self.stored[f"model.{name}.weight"].astype(np.float32))
        epsilon = self.config["rms_norm_eps"]
        return self.node("SimplifiedLayerNormalization", x, weight, axis=-1, epsilon=epsilon)

    def reshape(self, x: str, *shape: int) -> str:
        return self.node("Reshape", x, self.constant(np.array([0, *shape], np.int64)))

    def attend(self, index: int, h: str) -> str:
        layer, pasts = f"layers.{index}.self_attn", [f"past.{index}.{kind}" for kind in "kv"]
        presents = [past.replace("past", "present") for past in pasts]
        q, k, v = (self.linear(f"{layer}.{kind}_proj", h) for kind in "qkv")
        if f"model.{layer}.q_norm.weight" in self.stored:
            q, k = (
                self.norm(f"{layer}.{kind}_norm", self.reshape(x, -1, 1, self.size))
                for kind, x in (("q", q), ("k", k))
            )
            if self.is_grouped:
                q, k = self.reshape(q, 1, -1), self.reshape(k, 1, -1)
        if self.is_grouped:
            return self.node(
                "GroupQueryAttention",
                *(q, k, v, *pasts),
                *("positions", "length", *self.angles),
                outputs=(f"mixed{index}", *presents),
                domain=FUSED,
                num_heads=self.heads,
                kv_num_heads=self.config["num_key_value_heads"],
                do_rotary=1,
            )
        q, k = (
            self.node("RotaryEmbedding", x, "position", *self.angles, domain=FUSED) for x in (q, k)
        )
        keys, values = (
            self.node("Concat", past, new, outputs=(present,), axis=2)
            for past, new, present in zip(
                pasts, (k, self.reshape(v, -1, 1, self.size)), presents, strict=True
            )
        )
        scores = self.node("FusedMatMul", q, keys, domain=FUSED, transB=1, alpha=self.size**-0.5)
        return self.reshape(self.node("MatMul", self.node("Softmax", scores), values), 1, -1)

    def step(self) -> onnx.ModelProto:
        quantized, scales = self.matrix("embed_tokens")
        x = self.node("Gather", self.constant(quantized * scales), "tokens")
        layers = range(self.config["num_hidden_layers"])
        for index in layers:
            layer = f"layers.{index}"
            mixed = self.attend(index, self.norm(f"{layer}.input_layernorm", x))
            x = self.node("Add", x, self.linear(f"{layer}.self_attn.o_proj", mixed))
            h = self.norm(f"{layer}.post_attention_layernorm", x)
            gate, up = (self.linear(f"{layer}.mlp.{part}_proj", h) for part in ("gate", "up"))
            hidden = self.node("Mul", self.node("QuickGelu", gate, domain=FUSED, alpha=1.0), up)
            x = self.node("Add", x, self.linear(f"{layer}.mlp.down_proj", hidden))
        self.node(
            "Identity", self.linear("embed_tokens", self.norm("norm", x)), outputs=("logits",)
        )

        value = helper.make_tensor_value_info
        inputs = [value("tokens", TensorProto.INT32, ["batch", 1])]
        if self.is_grouped:
            inputs += [value("positions", TensorProto.INT32, ["batch"])]
            inputs += [value("length", TensorProto.INT32, [])]
        else:
            inputs += [value("position", TensorProto.INT64, [1])]
        outputs = [value("logits", TensorProto.FLOAT, None)]
        for index, kind in itertools.product(layers, "kv"):
            shape = ["batch", self.config["num_key_value_heads"], "past", self.size]
            inputs.append(value(f"past.{index}.{kind}", TensorProto.FLOAT, shape))
            outputs.append(value(f"present.{index}.{kind}", TensorProto.FLOAT, None))
        graph = helper.make_graph(self.nodes, "step", inputs, outputs, self.constants)
        sets = [helper.make_opsetid("", 17), helper.make_opsetid(FUSED, 1)]
        return helper.make_model(graph, opset_imports=sets, ir_version=9)


def main() -> None:
    folder, out = map(Path, sys.argv[1:])
    out.mkdir(parents=True, exist_ok=True)
    for weights, attention in itertools.product(("float", "int8"), ("grouped", "plain")):
        graph = Graph(folder, weights, attention)
        if graph.is_grouped or graph.heads == graph.config["num_key_value_heads"]:
            onnx.save(graph.step(), out / f"{weights}-{attention}.onnx")


if __name__ == "__main__":
    main()
