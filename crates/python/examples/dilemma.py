"""Trains an agent on the iterated prisoner's dilemma, and tests whether its notes matter."""

from collections.abc import Callable

import mage_rl

PAYOFF = {"cc": 3, "cd": 0, "dc": 5, "dd": 1}  # By the agent's move, and then the opponent's.
# Each strategy chooses from the agent's earlier moves in this episode.
STRATEGIES: dict[str, Callable[[str], str]] = {
    "saint": lambda moves: "c",
    "bully": lambda moves: "d",
    "tit-for-tat": lambda moves: moves[-1] if moves else "c",
    "grudger": lambda moves: "d" if "d" in moves else "c",
}
WORDS = {"c": "cooperate", "d": "defect"}
ROUNDS = 4


@mage_rl.game(opponents=STRATEGIES, unit="points a round")
def dilemma(reset: mage_rl.Reset) -> mage_rl.Episode:
    moves, text, reward = "", "", 0.0
    for number in range(1, ROUNDS + 1):
        action = yield mage_rl.State(f"{text}Round {number}.", list(WORDS.values()), reward)
        reply = STRATEGIES[reset.opponent_name](moves)
        moves += action[0]
        text, reward = f"They {WORDS[reply]}. ", PAYOFF[action[0] + reply] / ROUNDS
    yield mage_rl.State(text, reward=reward, done=True)


if __name__ == "__main__":
    run = mage_rl.train(dilemma, "runs/dilemma")
    print(mage_rl.compare(dilemma, run))
