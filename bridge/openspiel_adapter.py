"""Any OpenSpiel game, for `--game "bridge:python3 bridge/openspiel_adapter.py NAME"`."""

import argparse
import random

from protocol import Episode, Play, Reset, State, serve


def load(name: str, opponent: str) -> tuple[str, Play]:
    """Loads the game in turn-based form. Returns its name and the function that plays it."""
    import pyspiel

    if name.partition("(")[0] not in pyspiel.registered_names():
        raise ValueError(f"OpenSpiel has no game {name!r}; try kuhn_poker or tic_tac_toe")
    game = pyspiel.load_game_as_turn_based(name)
    kind = game.get_type()

    def view(state: pyspiel.State, seat: int) -> str:
        if (
            kind.provides_observation_string
            and kind.information == kind.Information.PERFECT_INFORMATION
        ):
            return str(state.observation_string(seat))
        if kind.provides_information_state_string:
            return str(state.information_state_string(seat))
        return str(state.observation_string(seat))

    def play(reset: Reset) -> Episode:
        seat, state = reset.seat % game.num_players(), game.new_initial_state()
        chance_rng, opponent_rng = random.Random(reset.chance), random.Random(reset.opponent)
        task_rng = random.Random(reset.task)
        preferences = [task_rng.expovariate(1) for _ in range(game.num_distinct_actions())]
        while not state.is_terminal():
            player, actions = state.current_player(), state.legal_actions()
            if player == seat or opponent == "caller":
                words = [state.action_to_string(player, action) for action in actions]
                chosen = yield State(view(state, seat), words)
                state.apply_action(actions[words.index(chosen)])
            elif state.is_chance_node():
                outcomes, probabilities = zip(*state.chance_outcomes(), strict=True)
                state.apply_action(chance_rng.choices(outcomes, probabilities)[0])
            else:
                weights = [
                    preferences[action] if opponent == "habits" else 1.0 for action in actions
                ]
                state.apply_action(opponent_rng.choices(actions, weights)[0])
        yield State(view(state, seat), reward=state.returns()[seat], done=True)

    return f"openspiel/{name}", play


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", help="the game's name in OpenSpiel, such as kuhn_poker")
    parser.add_argument(
        "--opponent",
        choices=["random", "habits", "caller"],
        default="random",
        help="random moves uniformly; habits prefers some actions, which are drawn for each task; "
        "caller asks the calling program for the other players' moves and for chance outcomes too",
    )
    args = parser.parse_args()
    serve(lambda: load(args.game, args.opponent), solo=False)
