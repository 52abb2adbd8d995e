"""A game that fails gets one clear error, and its run resumes to the same weights."""

import _thread
import itertools
import math
import signal
import threading
import time
import traceback

import pytest
from doors import TINY, Doors

import mage_rl
from mage_rl import GameError, State

# The tokenizer takes 1,800 steps of the game, a step of the warm start 6, and an update 12.
IN_THE_FIRST_UPDATE = 1800 + 6 * 6 + 5


def failing(fault, at=IN_THE_FIRST_UPDATE):
    steps = itertools.count()

    class Failing(Doors):
        name = "doors"

        def step(self, action):
            return fault() if next(steps) == at else super().step(action)

    return Failing


@pytest.fixture(scope="module")
def assert_resumes(tmp_path_factory):
    whole = mage_rl.train(Doors, tmp_path_factory.mktemp("whole"), settings=TINY)

    def check(folder):
        steps, weights = [], "float/mage/model.safetensors"
        mage_rl.train(Doors, folder, settings=TINY, on_step=lambda it: steps.append(it["step"]))
        assert steps == [7, 8, 9]
        assert (folder / weights).read_bytes() == (whole.path / weights).read_bytes()

    return check


def test_the_games_own_exception_is_raised_with_its_traceback(tmp_path, assert_resumes):
    def look_up_the_prize():
        return {}["prize"]

    with pytest.raises(KeyError, match="prize") as raised:
        mage_rl.train(failing(look_up_the_prize), tmp_path, settings=TINY)
    assert traceback.extract_tb(raised.tb)[-1].name == "look_up_the_prize"
    assert_resumes(tmp_path)


def spin():
    while True:
        pass


def sleep():
    time.sleep(1e6)


@pytest.mark.parametrize("hang", [spin, sleep])
def test_a_game_that_hangs_is_shown_where(hang, tmp_path, assert_resumes):
    with pytest.raises(GameError, match=f"(?s)did not answer step within 3 s.*in {hang.__name__}"):
        mage_rl.train(failing(hang), tmp_path, settings=TINY, timeout=3)
    assert_resumes(tmp_path)


def test_a_reward_that_is_not_finite_stops_the_run(tmp_path, assert_resumes):
    with pytest.raises(GameError, match="State.reward is nan; it must be finite"):
        mage_rl.train(failing(lambda: State("", [], math.nan, True)), tmp_path, settings=TINY)
    assert_resumes(tmp_path)


def test_ctrl_c_saves_the_run_even_while_the_game_is_stuck(tmp_path, assert_resumes):
    released = threading.Event()

    def interrupt():
        _thread.interrupt_main()
        released.wait()

    # A process that was started in the background ignores Ctrl-C.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        mage_rl.train(failing(interrupt), tmp_path, settings=TINY)
    released.set()
    assert_resumes(tmp_path)


def test_ctrl_c_stops_a_built_in_game(tmp_path):
    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        mage_rl.train("kuhn", tmp_path, on_step=interrupt)
    run = mage_rl.train("kuhn", tmp_path, stop_after=0)
    assert 0 < run.steps == len(run.metrics()) and not run.finished


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (None, "after the action '(left|right)': the answer is None; it must be a State"),
        (("Gold.", 1, True), "it must be a State"),
        (State(3, done=True), "State.text is 3; it must be a str"),
        (State("", "left"), "State.legal is 'left'; it must be a list of str"),
        (State("", [0, 1]), r"State.legal is \[0, 1\]"),
        (State("", {"left"}), "it must be a list of str"),
        (State("", reward="1", done=True), "State.reward is '1'; it must be a number"),
        (State("", reward=None, done=True), "State.reward is None"),
        (State("", reward=-math.inf, done=True), "State.reward is -inf; it must be finite"),
        (State("", reward=1e308, done=True), r"from -1e\+15 to 1e\+15"),
        (State("", done="no"), "State.done is 'no'; it must be True or False"),
        (State(""), "gave no legal action"),
        (State("", ["a", "b", "a"]), 'an action twice.*"a"'),
        (State("", ["a"], opponent_turn=True), "no person has that seat"),
    ],
)
def test_a_wrong_answer_is_named(answer, cause):
    with pytest.raises(GameError, match=cause):
        mage_rl.evaluate(failing(lambda: answer, at=0), scripted="random")


def variant(**attributes):
    return type("Doors", (Doors,), attributes)


def never_done(reset):
    yield State("Two doors.", ["left"])


@pytest.mark.parametrize(
    ("game", "cause"),
    [
        (3, "3 is not a game"),
        (dict, "is not a game"),
        (mage_rl.Game, "needs a method reset"),
        (lambda reset: State(""), "returned a State; it must yield each State"),
        (never_done, "ended before it yielded a State with done=True"),
        (variant(opponents="lefty"), "opponents is 'lefty'; it must be a list of str"),
        (variant(opponents=["coin", "Coin"]), "names must differ"),
        (variant(opponents=["coin", "pool"]), "names must differ"),
        (variant(opponents=["coin", "a.toml"]), "a name must not"),
        (variant(opponents=["coin"]), "holds out every opponent"),
        (variant(held_out=["nobody"]), "held_out has 'nobody'"),
        (variant(bounds=lambda *_: 1.0), r"it must give \(floor, ceiling\)"),
        (variant(bounds=lambda *_: (1, 0)), "a floor of 1, which is above its ceiling of 0"),
    ],
)
def test_a_wrong_definition_is_named(game, cause):
    with pytest.raises(GameError, match=cause):
        mage_rl.evaluate(game, scripted="random", trials=2)
