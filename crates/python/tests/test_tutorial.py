"""The tutorial's script, with less training."""

import functools
import runpy
from pathlib import Path

import mage_rl

SCRIPT = str(Path(__file__).parents[1] / "examples/dilemma.py")
SHORT = {"warm_start.steps": 400, "mage.updates": 150, "mage.validations": 3}


def test_the_notes_matter_after_a_short_run(tmp_path, monkeypatch, capsys):
    results, compare = [], mage_rl.compare

    def compare_briefly(*arguments):
        results.append(compare(*arguments, arms=["agent", "blank", "swap"], trials=400))
        return results[0]

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(mage_rl, "train", functools.partial(mage_rl.train, settings=SHORT))
    monkeypatch.setattr(mage_rl, "compare", compare_briefly)
    runpy.run_path(SCRIPT, run_name="__main__")

    assert "tit-for-tat" in capsys.readouterr().out
    _, blank, swap = results[0].data["overall"]["scores"]
    assert blank["difference"]["interval"][1] < 0 and swap["difference"]["interval"][1] < 0


def test_the_floor_and_the_ceiling_that_the_manual_gives():
    script = runpy.run_path(SCRIPT)
    strategies, payoff, rounds = list(script["STRATEGIES"].values()), script["PAYOFF"], 4

    def best(possible, moves=""):
        """The most that can be won in total from these strategies, which look alike so far."""
        if len(moves) == rounds or not possible:
            return 0
        replies = {reply: [it for it in possible if it(moves) == reply] for reply in "cd"}
        return max(
            sum(payoff[move + it] * len(s) + best(s, moves + move) for it, s in replies.items())
            for move in "cd"
        )

    assert best(strategies) / rounds / 4 == 2.8125
    assert sum(best([it]) for it in strategies) / rounds / 4 == 3.25
