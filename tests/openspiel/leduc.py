"""Prints what OpenSpiel says of Leduc poker, for native-train/tests/cli/adapters/leduc.rs.

The input is a JSON object, whose `ask` is "positions" or "values". For values, its `pool` is a list
of strategies and its `equilibrium` is one more. A strategy maps each information set, like
"K Q bet call", to the legal moves' probabilities.
"""

import json
import sys
from collections import defaultdict

import pyspiel

GAME = pyspiel.load_game("leduc_poker")
RANKS = "JJQQKK"
FOLD, CALL, RAISE = range(3)


def verbs(state):
    """The legal actions in the usual words, which depend on whether a bet stands."""
    legal = state.legal_actions()
    words = {FOLD: "fold", CALL: "call", RAISE: "raise"}
    return [(words if FOLD in legal else {CALL: "check", RAISE: "bet"})[it] for it in legal]


def positions(state, cards=(), moves=()):
    """Yields every position that is not a deal, with the ranks dealt and the moves made."""
    if state.is_chance_node():
        for card in state.legal_actions():
            yield from positions(state.child(card), (*cards, RANKS[card]), moves)
        return
    yield state, cards, moves
    for action, verb in zip(state.legal_actions(), verbs(state), strict=True):
        yield from positions(state.child(action), cards, (*moves, verb))


POSITIONS = list(positions(GAME.new_initial_state()))


def describe(state):
    if state.is_terminal():
        return {"returns": state.returns()}
    return {"seat": state.current_player(), "legal": verbs(state)}


def information_sets():
    """For each of OpenSpiel's information sets: our name for it, its actions, and its parent.

    The parent is the player's last information set and action, or None.
    """
    found = {}
    for state, cards, moves in POSITIONS:
        if state.is_terminal() or state.information_state_string() in found:
            continue
        player, parent, earlier = state.current_player(), None, GAME.new_initial_state()
        for action in state.history():
            if earlier.current_player() == player:
                parent = earlier.information_state_string(), action
            earlier.apply_action(action)
        name = " ".join((cards[player], *cards[2:], *moves))
        found[state.information_state_string()] = name, state.legal_actions(), parent
    return found


SETS = information_sets()


def table(strategy):
    return {
        key: list(zip(legal, strategy[name], strict=True)) for key, (name, legal, _) in SETS.items()
    }


def mixture(tables):
    """The table that behaves like one of these, drawn in secret. Parents come first in `SETS`."""
    sums = defaultdict(float)
    for own in tables:
        reach = {None: 1.0}
        for key, (_, _, parent) in SETS.items():
            for action, probability in own[key]:
                reach[key, action] = reach[parent] * probability
                sums[key, action] += reach[key, action]
    return {
        key: [(action, sums[key, action] / sum(sums[key, it] for it in legal)) for action in legal]
        for key, (_, legal, _) in SETS.items()
    }


def best_responses(theirs):
    root = GAME.new_initial_state()
    return [
        pyspiel.TabularBestResponse(GAME, seat, theirs).value_from_state(root) for seat in (0, 1)
    ]


def value(mine, theirs):
    """The chips per hand that one table wins against another, over both seats."""
    root, policies = GAME.new_initial_state(), [pyspiel.TabularPolicy(it) for it in (mine, theirs)]
    first = pyspiel.expected_returns(root, policies, -1, True, 0.0)[0]
    second = pyspiel.expected_returns(root, policies[::-1], -1, True, 0.0)[1]
    return (first + second) / 2


def values(pool, equilibrium):
    pool, equilibrium = [table(it) for it in pool], table(equilibrium)
    return {
        "best_responses": [best_responses(it) for it in pool],
        "floor": best_responses(mixture(pool)),
        "equilibrium_value": sum(value(equilibrium, it) for it in pool) / len(pool),
    }


def main():
    question = json.load(sys.stdin)
    if question["ask"] == "positions":
        answer = [[" ".join(cards + moves), describe(it)] for it, cards, moves in POSITIONS]
    else:
        answer = values(question["pool"], question["equilibrium"])
    json.dump(answer, sys.stdout)


if __name__ == "__main__":
    main()
