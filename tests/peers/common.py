"""Helpers for the tests against other implementations, which `cargo xtask test peers` runs."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).parents[2]
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
CHAT = [
    {"role": "system", "content": "You play Kuhn poker."},
    {
        "role": "user",
        "content": "I hold K  and go first.\n\nNaïve, 3½ ♠? Choose: I check. | I bet.",
    },
    {"role": "assistant", "content": "I bet."},
    {"role": "user", "content": " They call (+2). And now?"},
]


def mage(*words, text=None):
    """Runs the `mage` command with `text` as its input, and returns what it prints."""
    command = [os.environ["MAGE"], *map(str, words)]
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def ours(model, prompt):
    """Our tokens and logits for `prompt`, which is a text or a list of chat messages."""
    return json.loads(mage("logits", "--model", model, "--last", 999, text=json.dumps(prompt)))


class Case(unittest.TestCase):
    """A test that has a temporary folder."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
