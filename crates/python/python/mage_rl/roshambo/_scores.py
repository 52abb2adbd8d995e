"""The benchmark's figures, with their standard errors."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Estimate:
    """A mean and its standard error."""

    mean: float
    stderr: float

    def __str__(self) -> str:
        return f"{self.mean:.1f} ± {self.stderr:.1f}"


@dataclass(frozen=True)
class Scores:
    """One player's figures, in wins minus losses per match of 1,000 throws."""

    bots: dict[str, Estimate]
    """The score against each bot."""
    mean_return: Estimate
    """The mean over the bots."""
    exploitability: Estimate
    """The loss to the worst bot. It is the largest of many noisy means, so it errs upwards."""
    aggregate: Estimate
    """The return minus the exploitability."""

    @classmethod
    def of(cls, returns: Mapping[str, Sequence[int]]) -> "Scores":
        """The figures of these matches, of which each bot must have two or more."""
        bots = {
            name: Estimate(statistics.fmean(each), statistics.stdev(each) / math.sqrt(len(each)))
            for name, each in returns.items()
        }
        worst = min(bots, key=lambda name: bots[name].mean)

        def mean_plus_worst(weight: float) -> Estimate:
            terms = [(1 / len(bots) + weight * (name == worst), bot) for name, bot in bots.items()]
            return Estimate(
                sum(share * bot.mean for share, bot in terms),
                math.hypot(*(share * bot.stderr for share, bot in terms)),
            )

        exploitability = Estimate(0 - bots[worst].mean, bots[worst].stderr)
        return cls(bots, mean_plus_worst(0), exploitability, mean_plus_worst(1))


def table(players: Mapping[str, Scores]) -> str:
    """A Markdown table with a column for each player, who must all have met the same bots."""
    scores = list(players.values())
    rows = [["bot", *players], ["---", *["--:"] * len(scores)]]
    rows += [[bot, *(str(it.bots[bot]) for it in scores)] for bot in scores[0].bots]
    rows.append(["**return**", *(str(it.mean_return) for it in scores)])
    rows.append(["**exploitability**", *(str(it.exploitability) for it in scores)])
    rows.append(["**aggregate**", *(str(it.aggregate) for it in scores)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
