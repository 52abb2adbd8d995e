"""Tests `mage eval` and `mage distill` against a local llama.cpp server that runs SmolLM2."""

import json
import os
import socket
import subprocess
import time
import urllib.request
from pathlib import Path
from unittest import mock

import gguf
from common import SMOLLM2, Case, mage
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

KEY = "a-key-for-this-test"


def write_gguf(path):
    """Converts SmolLM2 to llama.cpp's file format."""

    def read(name):
        return json.loads(Path(hf_hub_download(SMOLLM2, name)).read_text())

    config, tokenizer = read("config.json"), read("tokenizer.json")
    layers = config["num_hidden_layers"]
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(layers)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

    ids, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    tokens = sorted(ids, key=ids.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    kinds = gguf.TokenType
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.CONTROL if it in special else kinds.NORMAL for it in tokens])
    writer.add_token_merges([it if isinstance(it, str) else " ".join(it) for it in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_chat_template(read("tokenizer_config.json")["chat_template"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, layers)
    for name, tensor in load_file(hf_hub_download(SMOLLM2, "model.safetensors")).items():
        # llama.cpp's RoPE pairs neighbouring dimensions, but Hugging Face's pairs a head's halves.
        if count := heads.get(name.split(".")[-2]):
            halves = tensor.reshape(count, 2, -1, tensor.shape[1])
            tensor = halves.transpose(1, 2).reshape(tensor.shape)
        values = (tensor.float() if tensor.dim() == 1 else tensor.half()).numpy()
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), values)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


class Server(Case):
    def serve(self):
        write_gguf(self.folder / "model.gguf")
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            port = free.getsockname()[1]
        flags = f"--host 127.0.0.1 --port {port} --api-key {KEY} -c 4096 --log-disable".split()
        server = subprocess.Popen(["llama-server", "-m", self.folder / "model.gguf", *flags])
        self.addCleanup(server.wait)
        self.addCleanup(server.kill)
        while server.poll() is None:
            try:
                urllib.request.urlopen(f"http://127.0.0.1:{port}/health").close()
                return f"http://127.0.0.1:{port}/v1"
            except OSError:
                time.sleep(0.2)
        self.fail("llama-server did not start")

    @mock.patch.dict(os.environ, OPENAI_API_KEY=KEY)
    def test_the_endpoint_is_evaluated_and_distilled(self):
        endpoint = ["--endpoint", self.serve(), "--model", "smollm2", "--timeout", 300]
        short = "--game kuhn --episodes 2 --hands 1 --trials 2 --json".split()
        for flags, notes in [("--method react --thought-tokens 16", 0), ("--method reflexion", 2)]:
            report = json.loads(mage("eval", *short, *endpoint, *flags.split()))
            self.assertEqual((report["trials"], report["reflections"]["count"]), (2, notes))
            self.assertGreaterEqual(report["endpoint"]["requests"], 4 + notes)
            self.assertEqual(report["endpoint"]["random_moves"], 0)

        out = self.folder / "student"
        settings = ["rules.episodes=2", "rules.hands=1", "warm_start.steps=60"]
        settings = [word for setting in settings for word in ["--set", setting]]
        mage("distill", "kuhn-student", "--out", out, "--transcripts", 4, *endpoint, *settings)
        lines = (out / "metrics.jsonl").read_text().splitlines()
        self.assertLess(json.loads(lines[-1])["loss"], json.loads(lines[0])["loss"] / 2)
        for file in filter(Path.is_file, out.rglob("*")):
            self.assertNotIn(KEY.encode(), file.read_bytes())
