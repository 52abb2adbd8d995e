"""`mage_rl.Match`, against `mage play` and the rules of the games."""

import doctest
import re
import sys
import threading

import pytest
from playing import MODELS, mage

import mage_rl.match
from mage_rl import InputError, Match


def finish(match, choose=lambda legal: 0):
    while not match.done:
        match.play(choose(match.legal))
    return match


def test_the_example_in_the_docstring():
    assert doctest.testmod(mage_rl.match) == (0, 3)


@pytest.mark.parametrize(("game", "seat"), [("kuhn", "second"), ("tictactoe", "first")])
@pytest.mark.parametrize("model", [None, "base"])
def test_a_match_goes_as_in_mage_play(game, seat, model):
    model, typed = model and MODELS / game / model, []

    def choose(legal):
        typed.append(legal[len(typed) % len(legal)])
        return typed[-1]

    match = finish(Match(game, model, seed=3, seat=seat), choose)
    flags = ["--game", game, "--seat", seat, "--seed", 3, *(["--model", model] if model else [])]
    shown = mage("play", *flags, typed="\n".join(typed) + "\n")
    shown = re.sub(r"  Your move \(.*?\): ", "", shown)
    assert len(match.text) == 3 and len(match.notes) == 2
    for text, note in zip(match.text, match.notes, strict=False):
        assert f"{text}\n\nThe agent's note: {note}\n" in shown
    assert match.text[-1] in shown
    assert shown.endswith(", ".join(f"{reward:+.2f}" for reward in match.rewards) + "\n")


def test_the_agents_moves_and_rewards_are_those_on_the_board():
    match, free, taken = Match("tictactoe", episodes=1), list(range(1, 10)), []
    while True:
        assert len(match.agent_moves) - len(taken) in (0, 1)
        taken += [free.pop(index) for index in match.agent_moves[len(taken) :]]
        if match.done:
            break
        assert match.legal == [f"I take {cell}." for cell in free] and match.rewards == []
        match.play(0)
        free.pop(0)
    assert re.findall(r"The agent takes (\d)", match.text[0]) == list(map(str, taken))
    endings = {"The agent wins.": 1, "It is a draw.": 0, "You win.": -1}
    assert match.rewards == [endings[match.text[0].splitlines()[-1]]]
    assert match.legal == match.notes == []


def test_a_long_match_warns_once_that_the_oldest_notes_are_dropped():
    with pytest.warns(UserWarning, match="the oldest of the memory is left out") as caught:
        match = finish(Match("kuhn", model=None, episodes=8, hands=20, seed=0))
    assert len(caught) == 1 and caught[0].filename == __file__
    assert (len(match.rewards), len(match.notes)) == (8, 7)
    assert all(text.count("Hand ") == 20 for text in match.text)


@pytest.mark.filterwarnings("ignore:from here on")
def test_other_threads_run_while_the_model_does():
    # With this interval, a thread gets the GIL only from one that gives it up.
    match, go, seen = Match("kuhn", episodes=100, hands=20), threading.Event(), []
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        other = threading.Thread(target=lambda: seen.append(go.wait()))
        other.start()
        go.set()
        while not (seen or match.done):
            match.play(0)
        assert seen
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_a_refused_move_changes_nothing():
    match = Match("tictactoe", episodes=1, seat="second")
    before = match.text
    for action in [9, -1, "I take 0.", None, 1.0, True]:
        with pytest.raises(InputError, match=r"choose one of: 0 \('I take 1.'\)|or an index"):
            match.play(action)
    assert (match.text, match.agent_moves) == (before, [])
    with pytest.raises(InputError, match="the match is done"):
        finish(match).play(0)


@pytest.mark.parametrize(
    ("game", "options", "message"),
    [
        ("chess", {}, "choose one of: kuhn"),
        ("sokoban", {}, "single-agent world"),
        ("kuhn", {"model": MODELS / "tictactoe" / "mage"}, "plays tictactoe, not kuhn"),
        ("kuhn", {"model": MODELS / "missing"}, "missing"),
        ("kuhn", {"episodes": 0}, "episodes is 0"),
        ("kuhn", {"hands": 21}, "hands is 21"),
        ("kuhn", {"seed": -1}, "seed is -1"),
        ("kuhn", {"seat": "both"}, "choose one of: first, second"),
        ("kuhn", {"temperature": 11}, "temperature is 11"),
    ],
)
def test_bad_settings_are_refused(game, options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        Match(game, **options)


def test_hands_that_do_nothing_are_pointed_out():
    with pytest.warns(UserWarning, match="tictactoe is not played in hands"):
        Match("tictactoe", hands=6)
