"""`from_openspiel`, on every game that OpenSpiel registers."""

import importlib
import random

import pyspiel
import pytest
from driver import column, drive, first

from mage_bridge import GameError, from_openspiel

for package in ("open_spiel.python.games", "open_spiel.python.mfg.games"):
    importlib.import_module(package)

KINDS = {kind.short_name: kind for kind in pyspiel.registered_games()}
PARAMETERS = {
    "add_noise": "epsilon=0.1,seed=1,game=kuhn_poker()",
    "cached_tree": "game=kuhn_poker()",
    "misere": "game=tarok()",
    "normal_form_extensive_game": "game=kuhn_poker()",
    "repeated_game": "stage_game=matrix_rps(),num_repetitions=3",
    "repeated_poker": (
        "max_num_hands=2,reset_stacks=True,rotate_dealer=True,"
        "universal_poker_game_string=universal_poker()"
    ),
    "restricted_nash_response": "game=kuhn_poker()",
    "start_at": "game=tic_tac_toe(),history=4;0",
    "turn_based_simultaneous_game": "game=goofspiel()",
    "zerosum": "game=matrix_pd()",
}
REFUSED = {
    "crossword": "does not list its legal actions",
    "efg_game": "give its parameters.*filename",
    "nfg_game": "give its parameters.*filename",
    **{
        name: "mean-field"
        for name, kind in KINDS.items()
        if kind.dynamics == kind.Dynamics.MEAN_FIELD
    },
}


@pytest.mark.parametrize("name", sorted(KINDS))
def test_every_game_repeats_for_its_seeds_or_is_refused_with_a_reason(name):
    if name in REFUSED:
        with pytest.raises(GameError, match=REFUSED[name]):
            from_openspiel(name)
        return
    title = f"{name}({PARAMETERS[name]})" if name in PARAMETERS else name
    driver = drive(from_openspiel(title))

    def play(seat):
        # The end of a game of bridge is slow, because it is solved with the cards face up.
        limit = 1 if "bridge" in name else 5
        states = driver.play(random.Random(0).choice, limit, seat=seat, chance=seat, opponent=3)
        return [{**state, "id": 0} for state in states]

    one, _, again = play(1), play(0), play(1)
    assert one == again


def test_kuhn_poker_against_a_named_policy_pays_what_the_rules_say():
    def honest(turn):
        return int(turn.observation.information_state_string(turn.player).startswith("2"))

    driver, outcomes = drive(from_openspiel("kuhn_poker", opponents={"honest": honest})), set()
    assert driver.hello["name"] == "openspiel/kuhn_poker"
    for chance in range(30):
        end = driver.play(lambda _: "Bet", chance=chance, opponent_name="honest")[-1]
        outcomes.add((end["text"], end["reward"]))
    assert outcomes == {("0bp", 1), ("1bp", 1), ("2bp", 1), ("0bb", -2), ("1bb", -2)}


def test_a_simultaneous_game_object_hides_the_first_move_from_a_person():
    driver = drive(from_openspiel(pyspiel.load_game("matrix_rps")))
    assert (driver.hello["name"], driver.hello["playable"]) == ("openspiel/matrix_rps", True)
    rock, paper = (driver.step(driver.reset(person=True), move) for move in ("Rock", "Paper"))
    assert rock["opponent_turn"] and rock["opponent_text"] == paper["opponent_text"]
    assert [driver.step(state, "Scissors")["reward"] for state in (rock, paper)] == [1, -1]


def test_a_game_that_deals_for_itself_takes_the_chance_seed():
    driver = drive(from_openspiel("tarok"))
    for chance in (5, 6, 5):
        state = pyspiel.load_game(f"tarok(rng_seed={chance})").new_initial_state()
        state.apply_action(0)
        assert driver.reset(seat=1, chance=chance)["text"] == state.information_state_string(1)


def test_a_long_game_is_truncated_with_its_return_so_far():
    title = "repeated_game(stage_game=matrix_rps(),num_repetitions=1500)"
    game = from_openspiel(title, opponents={"rock": lambda turn: 0}, describe=lambda *_: "")
    states = drive(game).play(lambda _: "Paper")
    assert (len(states), states[-1]["reward"]) == (1001, 1000)


def test_any_of_over_a_thousand_actions_can_be_played():
    title = "blotto(coins=20,fields=4)"
    game = from_openspiel(title, describe=lambda state, _: str(state.history()[:1]))
    states = drive(game).play(lambda legal: legal[-1])
    # Twenty coins go into four fields in 23 choose 3 ways.
    assert column(states, "text") == ["[]", "", "[1770]"]


def test_awkward_action_names_become_distinct_lines():
    names, payoffs = ["go", "go", "two\nlines", "say["], [[1], [2], [3], [4]]
    matrix = pyspiel.create_matrix_game("odd", "Odd", names, ["wait"], payoffs, payoffs)
    driver = drive(from_openspiel(matrix))
    legal = driver.reset()["legal"]
    assert legal == ["go #0", "go #1", "two lines", "say[ #3"]
    assert [driver.step(driver.reset(), action)["reward"] for action in legal] == [1, 2, 3, 4]


def test_a_game_is_read_from_a_file(tmp_path):
    lines = [
        'EFG 2 R "" { "A" "B" } ""',
        'p "" 1 1 "" { "go" "go" "stop" } 0',
        *(f't "" {n} "" {{ {n} -{n} }}' for n in (1, 2, 3)),
    ]
    (tmp_path / "game.efg").write_text("\n".join(lines))
    driver = drive(from_openspiel(f"efg_game(filename={tmp_path / 'game.efg'})"))
    assert driver.reset()["legal"] == ["go", "stop"]
    assert driver.step(driver.reset(), "stop")["reward"] == 3


def test_a_game_of_one_player_is_solo():
    hello = drive(from_openspiel("catch")).hello
    assert (hello["solo"], hello["opponents"], hello["playable"]) == (True, [], False)


def test_an_opponent_may_end_the_game_before_the_agent_moves():
    title = "universal_poker(blind=2 1,firstPlayer=2 1,stack=20 20)"
    game = from_openspiel(title, opponents={"folds": lambda turn: 0})
    assert column(drive(game).play(first), "reward") == [1]


@pytest.mark.parametrize(
    "game, settings, message",
    [
        ("Kuhn-poker", {}, "no game 'Kuhn-poker'; try kuhn_poker"),
        ("misere(game=snap())", {}, "no game 'snap'"),
        ("misere", {}, r"Missing parameter game.*misere\(KEY=VALUE"),
        ("kuhn_poker(cards=4)", {}, "Unknown parameter 'cards'"),
        (None, {}, "not a game's name"),
        ("catch", {"opponents": ["random"]}, "takes no opponents"),
    ],
)
def test_a_mistake_is_refused_by_the_call_itself(game, settings, message):
    with pytest.raises(GameError, match=message):
        from_openspiel(game, **settings)
