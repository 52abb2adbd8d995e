"""What the tests of the environments, of credit and of matches share."""

import json
import subprocess
import sys
from pathlib import Path

MODELS = Path(__file__).parents[3] / "models"


def mage(*arguments, typed=""):
    """Runs the `mage` command, and returns its standard output."""
    command = [sys.executable, "-m", "mage_rl", *map(str, arguments)]
    done = subprocess.run(command, input=typed, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done.stdout


def evaluate(folder, game, *flags, **options):
    """The report and the transcripts of `mage eval`."""
    path = folder / "transcripts.jsonl"
    named = [word for name, value in options.items() for word in (f"--{name}", value)]
    report = mage("eval", "--game", game, "--json", "--transcripts", path, *flags, *named)
    return json.loads(report), list(map(json.loads, path.read_text("utf-8").splitlines()))


def play_out(env, policy, **reset):
    """Plays to the end. Returns the prompts, the reward of each step, and the last info."""
    prompt, info = env.reset(**reset)
    prompts, rewards, done = [], [], False
    while not done:
        prompts.append(prompt)
        prompt, reward, done, truncated, info = env.step(policy(prompt, info))
        assert not truncated and not info["illegal"]
        rewards.append(reward)
    return prompts, rewards, info
