"""Rock-paper-scissors from Python: `Match`, and the RoShamBo benchmark against OpenSpiel's bots."""

import json
import math
import sys
import warnings

import pytest

from mage_rl import InputError, Match, roshambo
from mage_rl.roshambo.__main__ import main
from mage_rl.roshambo._bots import connect

pyspiel = pytest.importorskip("pyspiel")
pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the bots need srandom")

TINY = {"mage.updates": 1, "warm_start.steps": 1, "model.layers": 1, "rules.episodes": 2}


def score(**options):
    return roshambo.evaluate(**{"matches": 2, "progress": False, **options})


def test_a_match_of_a_thousand_throws_is_scored_as_openspiel_scores_it():
    game = pyspiel.load_game("repeated_game(stage_game=matrix_rps(),num_repetitions=1000,recall=1)")
    state, bot = game.new_initial_state(), pyspiel.make_roshambo_bot(1, "rotatebot")
    foreseen = 0
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        match = Match("rps", episodes=50, hands=20)
        for throws in range(1000):
            assert match.legal == ["rock", "paper", "scissors"]
            assert len(match.agent_moves) == throws
            throw = bot.step(state)
            match.play(throw)
            state.apply_actions([match.agent_moves[-1], throw])
            foreseen += match.expectations[-1][throw]
    assert match.done and len(match.notes) == 49 and len(match.expectations) == 1000
    assert round(20 * sum(match.rewards)) == state.returns()[0] > 900
    assert foreseen > 900


def test_the_agent_has_chosen_before_the_caller():
    matches = [Match("rps", seed=5) for _ in range(3)]
    for throw, match in enumerate(matches):
        assert match.agent_moves == match.expectations == []
        match.play(throw)
    assert len({(match.agent_moves[0], *match.expectations[0]) for match in matches}) == 1
    assert sum(matches[0].expectations[0]) == pytest.approx(1)


def test_the_figures_of_a_worked_example():
    scores = roshambo.Scores.of({"weak": [96, 104], "strong": [-17, -23]})
    assert scores.bots["weak"] == roshambo.Estimate(100, pytest.approx(4))
    assert scores.mean_return == roshambo.Estimate(40, pytest.approx(2.5))
    assert scores.exploitability == roshambo.Estimate(20, pytest.approx(3))
    assert scores.aggregate == roshambo.Estimate(20, pytest.approx(math.hypot(2, 4.5)))


def test_a_match_repeats_whatever_is_played_beside_it():
    settings = {"bot": "r226bot", "model": None, "role": "mage", "temperature": None}
    settings |= {"intervene": None, "split": "test"}
    game = connect(["r226bot"])
    two, three, other = (
        game.returns({**settings, "matches": matches, "seed": seed})
        for matches, seed in [(2, 0), (3, 0), (2, 1)]
    )
    assert two == three[:2] != other and len(set(three)) == 3
    # The bot throws scissors 60% of the time, so the best response wins 400 ± 25.
    assert all(100 < points < 500 for points in three), three


def test_the_command_reports_each_player(capsys):
    assert main(["eval", "--bots", "RockBot", "greenberg", "--matches", "2", "--json"]) == 0
    players = json.loads(capsys.readouterr().out)["players"]
    assert list(players) == list(roshambo.PLAYERS)
    rock = {name: player["bots"]["rockbot"]["mean"] for name, player in players.items()}
    assert rock["agent"] > 950 and rock["agent"] > max(rock["blank"], rock["swap"])
    assert players["agent"]["exploitability"]["mean"] < 100


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"matches": 1}, "matches is 1"),
        ({"bots": ["nobody"]}, "one of: actr_lag2_decay, "),
        ({"player": "control", "temperature": 1}, "leave temperature out"),
        ({"model": "no/such/folder"}, "no/such/folder"),
    ],
)
def test_bad_arguments_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        score(**options)


def test_training_meets_the_33_bots_and_not_the_other_ten(tmp_path):
    assert len(set(roshambo.bot_names()) - set(roshambo.HELD_OUT)) == 33
    settings = {**TINY, "opponents.sunCrazybot": 1}
    assert roshambo.train(tmp_path / "met", settings=settings, progress=False).finished
    with pytest.raises(InputError, match="greenberg"):
        roshambo.train(tmp_path / "not", settings={**TINY, "opponents.greenberg": 1})
