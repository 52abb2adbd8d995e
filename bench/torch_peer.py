"""Does the work of `mage bench` on the same saved model, in eager PyTorch on one thread.

Usage: torch_peer.py MODEL REPEATS. It prints the same JSON as `mage bench`.
"""

import json
import sys
import time
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

# The sequences in a batch, and the tokens in each sequence.
TRAINING = (16, 128)
ROLLOUT = (128, 64)


class Decoder:
    def __init__(self, folder: Path) -> None:
        self.config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
        tokenizer = json.loads((folder / "tokenizer.json").read_text(encoding="utf-8"))
        self.tokens = len(tokenizer["model"]["vocab"])
        self.weights: dict[str, Tensor] = load_file(folder / "model.safetensors")
        half = self.config["head_dim"] // 2
        frequencies = self.config["rope_theta"] ** (-torch.arange(half) / half)
        angles = torch.outer(torch.arange(TRAINING[1]), frequencies).repeat(1, 2)
        self.cos, self.sin = angles.cos(), angles.sin()

    def weight(self, name: str) -> Tensor:
        return self.weights[f"model.{name}.weight"]

    def linear(self, name: str, x: Tensor) -> Tensor:
        return functional.linear(x, self.weight(name))

    def norm(self, name: str, x: Tensor) -> Tensor:
        return functional.rms_norm(x, x.shape[-1:], self.weight(name), self.config["rms_norm_eps"])

    def heads(self, layer: str, kind: str, x: Tensor, start: int) -> Tensor:
        x = self.linear(f"{layer}.self_attn.{kind}_proj", x)
        x = x.unflatten(-1, (-1, self.config["head_dim"])).transpose(1, 2)
        if kind == "v":
            return x
        x = self.norm(f"{layer}.self_attn.{kind}_norm", x)
        first, second = x.chunk(2, dim=-1)
        at = slice(start, start + x.shape[2])
        return x * self.cos[at] + torch.cat((-second, first), dim=-1) * self.sin[at]

    def logits(self, tokens: Tensor, cache: Tensor | None = None, start: int = 0) -> Tensor:
        """Runs whole sequences or, with a KV cache, one token of each at position `start`."""
        x = functional.embedding(tokens, self.weight("embed_tokens"))
        for index in range(self.config["num_hidden_layers"]):
            layer = f"layers.{index}"
            h = self.norm(f"{layer}.input_layernorm", x)
            q, k, v = (self.heads(layer, kind, h, start) for kind in "qkv")
            if cache is not None:
                cache[index, 0, :, :, start], cache[index, 1, :, :, start] = k[:, :, 0], v[:, :, 0]
                k, v = cache[index, :, :, :, : start + 1]
            mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=cache is None)
            x = x + self.linear(f"{layer}.self_attn.o_proj", mixed.transpose(1, 2).flatten(2))
            h = self.norm(f"{layer}.post_attention_layernorm", x)
            gate, up = (self.linear(f"{layer}.mlp.{part}_proj", h) for part in ("gate", "up"))
            x = x + self.linear(f"{layer}.mlp.down_proj", functional.silu(gate) * up)
        return self.linear("embed_tokens", self.norm("norm", x))[..., : self.tokens]


def train(model: Decoder, optimizer: torch.optim.Optimizer) -> float:
    rows, at = torch.arange(TRAINING[0])[:, None], torch.arange(TRAINING[1] + 1)
    tokens = (rows + at * (rows + 7)) % model.tokens
    logits = model.logits(tokens[:, :-1])
    loss = functional.cross_entropy(logits.flatten(0, 1), tokens[:, 1:].flatten())
    optimizer.zero_grad()
    loss.backward()
    torch.nn.utils.clip_grad_norm_(model.weights.values(), 1.0)
    optimizer.step()
    return float(loss.detach())


def roll_out(model: Decoder) -> None:
    (sequences, length), config = ROLLOUT, model.config
    layers, heads = config["num_hidden_layers"], config["num_key_value_heads"]
    with torch.inference_mode():
        cache = torch.empty(layers, 2, sequences, heads, length, config["head_dim"])
        tokens = torch.arange(sequences)[:, None]
        for start in range(length):
            probabilities = model.logits(tokens, cache, start)[:, 0].softmax(-1)
            # Searching the cumulative sum is faster than torch.multinomial.
            tokens = torch.searchsorted(probabilities.cumsum(-1), torch.rand(sequences, 1))
            tokens = tokens.clamp(max=model.tokens - 1)


def main() -> None:
    torch.set_num_threads(1)
    model = Decoder(Path(sys.argv[1]))
    parameters = [weight.requires_grad_() for weight in model.weights.values()]
    optimizer = torch.optim.AdamW(parameters, lr=1e-3, betas=(0.9, 0.99), weight_decay=0.0)
    losses: list[float] = []
    training = rollout = 0.0
    for _ in range(int(sys.argv[2])):
        started = time.perf_counter()
        losses.append(train(model, optimizer))
        training = max(training, TRAINING[0] * TRAINING[1] / (time.perf_counter() - started))
        started = time.perf_counter()
        roll_out(model)
        rollout = max(rollout, ROLLOUT[0] * ROLLOUT[1] / (time.perf_counter() - started))
    report = {
        "parameters": sum(weight.numel() for weight in parameters),
        "training_tokens_per_second": training,
        "rollout_tokens_per_second": rollout,
        "losses": losses,
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main()
