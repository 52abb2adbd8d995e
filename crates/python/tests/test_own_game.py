"""A game in Python, through the wheel and through the bridge."""

import json
import shlex
import subprocess
import sys
import threading

import doors
import pytest
from doors import TINY, Doors

import mage_rl

BRIDGE = f"bridge:{shlex.join([sys.executable, doors.__file__])}"


def mage(*arguments, stdin=""):
    command = [sys.executable, "-m", "mage_rl", *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, text=True)


def weights(folder):
    return (folder / "float/mage/model.safetensors").read_bytes()


def played(game, path, **options):
    report = mage_rl.evaluate(game, transcripts=path, **options)
    return report, [json.loads(line) for line in path.read_text().splitlines()]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return mage_rl.train(Doors, tmp_path_factory.mktemp("run"), settings=TINY)


def test_every_form_of_a_game_gives_the_same_weights(run, tmp_path):
    for index, game in enumerate([Doors(), doors.doors]):
        again = mage_rl.train(game, tmp_path / str(index), settings=TINY)
        assert weights(again.path) == weights(run.path)

    recipe = (run.path / "config.toml").read_text()
    assert 'game = "doors"' in recipe
    (tmp_path / "doors.toml").write_text(recipe.replace('"doors"', json.dumps(BRIDGE)))
    assert mage("train", tmp_path / "doors.toml", "--out", tmp_path / "bridge").returncode == 0
    assert weights(tmp_path / "bridge") == weights(run.path)

    other = mage_rl.train(Doors, tmp_path / "other", settings=TINY, seed=1)
    assert weights(other.path) != weights(run.path)


def test_evaluate_returns_what_the_command_prints(run):
    printed = mage("eval", "--game", BRIDGE, "--model", run.path, "--trials", 20, "--json")
    assert mage_rl.evaluate(Doors, run, trials=20) == json.loads(printed.stdout)


def test_compare_returns_what_the_command_prints(run):
    flags = ["--game", BRIDGE, "--model", run.path, "--trials", 20, "--arms", "agent,blank,random"]
    result = mage_rl.compare(Doors, run, trials=20, arms=["agent", "blank", "random"])
    assert result.data == json.loads(mage("compare", *flags, "--json").stdout)
    assert f"{result}\n" == mage("compare", *flags).stdout


def test_the_shipped_models_are_in_the_wheel():
    assert mage_rl.evaluate("kuhn", trials=100)["episodes"][2]["regret"]["mean"] < 0.06


@pytest.mark.parametrize(
    ("options", "names", "bounds"),
    [
        ({}, {"lefty", "righty"}, (0.5, 1.0)),
        ({"opponent": "LEFTY"}, {"lefty"}, (1.0, 1.0)),
        ({"split": "ood"}, {"coin"}, (0.5, 0.5)),
    ],
)
def test_opponents_are_drawn_by_name_and_have_bounds(options, names, bounds, tmp_path):
    report, trials = played(Doors, tmp_path / "t.jsonl", scripted="random", trials=40, **options)
    assert {trial["opponent"] for trial in trials} == names
    assert (report["floor"], report["ceiling"]) == bounds


def test_one_opponent_trains_against_the_first_alone(tmp_path):
    met = []

    class Watched(Doors):
        def reset(self, reset):
            met.append(reset.opponent_name)
            return super().reset(reset)

    settings = {**TINY, "mage.one_opponent": True}
    mage_rl.train(Watched, tmp_path, settings=settings, stop_after=6)
    met.clear()
    mage_rl.train(Watched, tmp_path, settings=settings)
    assert set(met) == {"lefty"}


def test_each_meta_episode_has_its_own_object_which_is_closed_on_the_games_thread(tmp_path):
    closed, threads = [], set()

    class Watched(Doors):
        def close(self):
            closed.append(self.visits)
            threads.add(threading.get_ident())

    _, trials = played(Watched, tmp_path / "t.jsonl", scripted="random", trials=600, episodes=4)
    assert closed == [4] * 600 and len(threads) == 1
    assert all(trial["episodes"][3]["text"].endswith("on visit 4.") for trial in trials)


def test_a_person_takes_the_other_seat(run):
    output = mage("play", "--game", BRIDGE, "--model", run.path, stdin="up\nl\nLEFT\nleft\n")
    assert output.returncode == 0, output.stderr
    assert output.stdout.count("Hide the gold.") == 3 and '"up" is not a legal' in output.stdout
    opened = [line.split()[-2] for line in output.stdout.splitlines() if "agent opens" in line]
    scores = ", ".join("+1.00" if door == "left" else "+0.00" for door in opened)
    assert len(opened) == 3 and output.stdout.endswith(f"The agent's finds: {scores}\n")


def test_a_game_with_the_name_of_a_preset_gets_the_default_recipe(tmp_path):
    class Tools(Doors):
        pass

    run = mage_rl.train(Tools, tmp_path, settings=TINY, stop_after=0)
    assert 'protocol = "fresh"' in (run.path / "config.toml").read_text()


def test_steps_are_reported_on_the_calling_thread_and_shown(tmp_path, capsys):
    steps = []
    run = mage_rl.train(
        Doors, tmp_path, settings=TINY, on_step=lambda it: steps.append((it, threading.get_ident()))
    )
    assert (run.steps, run.finished) == (9, True)
    assert [it["loss"] for it, _ in steps] == [it["loss"] for it in run.metrics()]
    assert {thread for _, thread in steps} == {threading.get_ident()}
    assert "9/9" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda out: mage_rl.train(Doors, out, settings={"mage.update": 1}), "unknown field"),
        (lambda out: mage_rl.train("kuhm", out), "choose one of: kuhn"),
        (lambda out: mage_rl.evaluate(Doors), "no doors model is shipped"),
        (lambda out: mage_rl.evaluate(Doors, opponent="x"), "pool, lefty, righty, coin"),
        (lambda out: mage_rl.evaluate("kuhn", trials=0), "--trials"),
    ],
)
def test_a_wrong_argument_is_an_input_error(call, cause, tmp_path):
    with pytest.raises(mage_rl.InputError, match=cause):
        call(tmp_path / "run")
    assert not (tmp_path / "run").exists()
