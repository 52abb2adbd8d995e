"""The command `python -m mage_rl.roshambo`."""

import argparse
import dataclasses
import json
import sys

from .._native import InputError
from ._play import PLAYERS, evaluate, train
from ._scores import table


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m mage_rl.roshambo",
        description="Rock-paper-scissors against the 43 RoShamBo bots of OpenSpiel.",
    )
    commands = parser.add_subparsers(dest="command", required=True)

    add = commands.add_parser("eval", help="score each bot, and the aggregate").add_argument
    add("--model", metavar="DIR", help="a run or a saved model (default: the shipped one)")
    add("--players", nargs="+", choices=PLAYERS, default=PLAYERS, help="(default: all)")
    add("--bots", nargs="+", metavar="NAME", help="(default: all 43)")
    add("--matches", type=int, default=100, help="against each bot (default: 100)")
    add("--split", choices=["validation", "test"], default="test", help="(default: test)")
    add("--temperature", type=float, help="the agent's (default: the model's own)")
    add("--seed", type=int, default=0, help="(default: 0)")
    add("--json", action="store_true", help="print JSON in place of a Markdown table")

    add = commands.add_parser("train", help="train against 33 of the bots").add_argument
    add("recipe", help="a TOML file or a preset, whose opponents may include `bots`")
    add("--out", metavar="DIR", required=True, help="the run's folder")
    add("--model", metavar="DIR", help="a model to start from, in place of a warm start")
    return parser


def _report(args: argparse.Namespace) -> str:
    if args.temperature is not None and set(args.players) == {"control"}:
        raise InputError("the control chooses its own temperature; leave --temperature out")
    # The control goes first, so that a model without a base model is refused at once.
    order = sorted(set(args.players), key=lambda name: (name != "control", name))
    scores = {
        player: evaluate(
            args.model,
            player=player,
            bots=args.bots,
            matches=args.matches,
            split=args.split,
            temperature=None if player == "control" else args.temperature,
            seed=args.seed,
        )
        for player in order
    }
    scores = {player: scores[player] for player in args.players}
    if not args.json:
        return table(scores)
    players = {player: dataclasses.asdict(each) for player, each in scores.items()}
    return json.dumps({"matches": args.matches, "split": args.split, "players": players})


def main(arguments: list[str] | None = None) -> int:
    """Runs the command, and gives its exit status."""
    args = _parser().parse_args(arguments)
    try:
        if args.command == "train":
            train(args.out, recipe=args.recipe, model=args.model)
        else:
            print(_report(args))
    except (InputError, ModuleNotFoundError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
