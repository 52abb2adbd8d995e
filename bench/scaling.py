"""Measures how the time and peak memory of `mage` grow with ten times the work, on one thread.

Usage: scaling.py MAGE, where MAGE is the command's path. The script prints JSON, and needs Unix.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

MODELS = Path(__file__).resolve().parents[1] / "models"
# The games that have a shipped base model.
GAMES = [folder.parent.name for folder in MODELS.glob("*/base")]


def run(line: str, *words: str, threads: int = 1) -> dict[str, float]:
    """Runs `mage`, and returns its CPU seconds, its peak memory and the tokens it trained on."""
    with tempfile.TemporaryDirectory() as folder:
        process = subprocess.Popen(
            [sys.argv[1], *line.split(), *words],
            cwd=folder,
            env={**os.environ, "RAYON_NUM_THREADS": str(threads)},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            raise SystemExit(f"`mage {line}` failed")
        metrics = Path(folder, "run/metrics.jsonl")
        lines = metrics.read_text(encoding="utf-8").splitlines() if metrics.exists() else []
    return {
        "seconds": usage.ru_utime + usage.ru_stime,
        "bytes": usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024),
        "tokens": sum(json.loads(line)["tokens"] for line in lines),
    }


def train(steps: int) -> str:
    return f"train kuhn --out run --set warm_start.steps={steps} --set mage.updates={steps}"


def peak(game: str) -> float:
    """The peak memory in three steps of warm start, or of MAGE from the shipped base model."""
    stages = [(), ("--model", str(MODELS / game / "base"))]
    line = f"train {game} --out run --stop-after 3"
    return max(run(line, *stage, threads=2)["bytes"] for stage in stages)


def main() -> None:
    kuhn = "eval --game kuhn"
    pairs = {
        "1,024 trials, and 10,240": [f"{kuhn} --trials {n}" for n in (1024, 10240)],
        "10 episodes, and 100": [f"{kuhn} --trials 64 --episodes {n}" for n in (10, 100)],
        "6 training steps, and 60": [train(n) for n in (3, 30)],
    }
    report = {
        "pairs": [[name, *map(run, lines)] for name, lines in pairs.items()],
        "trainer": max((peak(game), game) for game in GAMES),
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main()
