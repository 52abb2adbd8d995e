"""`python -m mage_bridge`, the package's folder as a program, and the scripts in `bridge/`."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from driver import PACKAGE, SCRIPTS, column, first, spawn

STAND_INS = Path(__file__).parent / "stand_ins"
DOORS = """
from __future__ import annotations
from dataclasses import dataclass
from mage_bridge import Game, State
from prizes import PRIZE

print("This line must not reach the protocol.")

@dataclass
class Doors(Game):
    opened: int = 0

    def reset(self, reset):
        return State("Two doors.", ["left", "right"])

    def step(self, action):
        return State(PRIZE, reward=1, done=True)
"""


def module(*arguments, path=(), **settings):
    command = (sys.executable, "-m", "mage_bridge", *arguments)
    return spawn(*command, path=[PACKAGE.parent, *path], **settings)


def script(name, *arguments, python=sys.executable, **settings):
    return spawn(python, SCRIPTS / name, *arguments, protocols=[1], **settings)


@pytest.fixture(params=["this Python", "Python 3.8"])
def python(request):
    if request.param == "this Python":
        return sys.executable
    python = os.environ.get("MAGE_TEST_PYTHON38") or pytest.skip("MAGE_TEST_PYTHON38 is not set")
    assert subprocess.check_output([python, "--version"], text=True).startswith("Python 3.8.")
    return python


def test_gymnasium_takes_names_options_and_a_step_limit():
    flags = "--actions w,s,e,n --set is_slippery=false --set map_name=8x8 --steps 2".split()
    with module("gymnasium", "FrozenLake-v1", *flags) as driver:
        assert column(driver.play(lambda _: "s"), "text") == ["0", "8", "16"]


def test_pettingzoo_takes_options():
    with module("pettingzoo", "classic/rps-v2", "--set", "num_actions=5") as driver:
        assert driver.reset(opponent_name="habits")["legal"] == list("01234")


def test_openspiel_finds_a_game_that_is_written_in_python():
    with module("openspiel", "python_kuhn_poker") as driver:
        assert column(driver.hello["opponents"], "name") == ["random", "habits"]
        assert driver.reset(opponent_name="random")["legal"] == ["Pass", "Bet"]


@pytest.mark.parametrize("reference", ["my games/doors.py:Doors", "doors:Doors"])
def test_a_game_of_one_s_own_is_served(tmp_path, reference):
    folder = tmp_path / "my games"
    folder.mkdir()
    (folder / "doors.py").write_text(DOORS, encoding="utf-8-sig", newline="\r\n")
    (folder / "prizes.py").write_text("PRIZE = 'Gold.'")
    with module(reference, cwd=tmp_path if "/" in reference else folder) as driver:
        assert driver.hello["name"] == "doors"
        assert column(driver.play(first), "text") == ["Two doors.", "Gold."]


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["missing.py:Doors"], "missing.py is not a file"),
        (["prizes.py:Doors"], "prizes.py defines no 'Doors'; it has PRIZE"),
        (["prizes.py:PRIZE"], "'Gold.' is not a game"),
        (["webshop", "elsewhere"], "elsewhere is not a checkout of WebShop"),
    ],
)
def test_a_game_that_cannot_load_answers_hello_with_the_reason(tmp_path, arguments, message):
    (tmp_path / "prizes.py").write_text("PRIZE = 'Gold.'")
    with module(*arguments, cwd=tmp_path) as driver:
        assert message in driver.hello["error"]


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("gym", "choose from"),
        ("alfworld --steps 0", "from 1 to 1000"),
        ("gymnasium Taxi --set rain", "'rain' is not KEY=VALUE"),
    ],
)
def test_a_bad_flag_exits_with_2(arguments, message):
    command = [sys.executable, PACKAGE, *arguments.split()]
    ended = subprocess.run(command, input="", capture_output=True, text=True)
    assert ended.returncode == 2 and message in ended.stderr


def shop(driver):
    """Two episodes of one goal are open at once, and each must keep its own page."""
    assert (driver.hello["name"], driver.hello["solo"]) == ("webshop", True)
    assert driver.hello["rules"].startswith("You buy")
    one, other = (driver.reset(task=507, split="test") for _ in range(2))
    assert (one["text"], one["legal"]) == ("Find item 7. Sessions: 1", ["search["])
    one, other = driver.step(one, "search[item 7]"), driver.step(other, "search[a hat]")
    assert one["legal"] == ["click[back to search]", "click[buy now]"]
    ends = [driver.step(state, "click[buy now]") for state in (one, other)]
    assert column(ends, "text") == ["Bought. The score is 1.00.", "Bought. The score is 0.25."]
    assert column(ends, "won") == [True, False]
    assert driver.reset(task=7, split="train")["text"] == "Find item 1507. Sessions: 1"


def test_webshop_runs_from_the_package_s_folder_without_its_neighbours(tmp_path, python):
    shutil.copytree(PACKAGE, tmp_path / "mage_bridge")
    # The stand-in imports this module of the standard library.
    (tmp_path / "colorsys.py").write_text("raise SystemExit('built for another Python')")
    with spawn(python, tmp_path / "mage_bridge", "webshop", STAND_INS) as driver:
        shop(driver)


def test_webshop_s_script_runs_from_a_checkout(python):
    with script("webshop_adapter.py", STAND_INS, python=python) as driver:
        shop(driver)


def test_a_missing_library_is_named_with_its_remedy():
    with spawn(sys.executable, "-S", PACKAGE, "openspiel", "kuhn_poker") as driver:
        assert driver.hello["error"].endswith("named 'pyspiel'; run pip install open_spiel")


def test_alfworld_starts_no_more_planners_than_there_are_open_episodes(tmp_path, monkeypatch):
    for chore in ("heat", "wash"):
        folder = tmp_path / "json_2.1.1" / "valid_seen" / chore / "trial"
        folder.mkdir(parents=True)
        (folder / "game.tw-pddl").write_text(f'{{"solvable": true, "chore": "{chore}"}}')
    monkeypatch.setenv("ALFWORLD_DATA", str(tmp_path))
    with script("alfworld_adapter.py", "--steps", "0", path=[STAND_INS]) as driver:
        held = driver.reset(task=0, split="test")
        openings = [driver.play(first, task=task, split="test")[0] for task in (1, 0, 1)]
        assert column([held, *openings], "text") == ["1: heat", "2: wash", "2: heat", "2: wash"]
        assert driver.step(held, "heat")["won"] is True


# These episodes were recorded with the script of release cd9b86e.
@pytest.mark.parametrize(
    "opponent, ends",
    [
        ("random", "1pbp-1 2pp+1 1pbp-1 2bp-1 0pbp-1 0pp-1 1pbp-1 2bp-1"),
        ("habits", "1pbp-1 2bp-1 1pbp-1 2bp-1 0pbp-1 0pp-1 1pbp-1 2pp+1"),
    ],
)
def test_openspiel_s_script_plays_as_it_was_released(opponent, ends):
    with script("openspiel_adapter.py", "kuhn_poker", "--opponent", opponent) as driver:
        assert (driver.hello["protocol"], driver.hello["opponents"]) == (1, [])
        seeds = [{"task": n, "seat": n % 2, "chance": n + 10, "opponent": n + 20} for n in range(8)]
        last = [driver.play(first, **fields)[-1] for fields in seeds]
        assert " ".join(f"{state['text']}{state['reward']:+.0f}" for state in last) == ends
