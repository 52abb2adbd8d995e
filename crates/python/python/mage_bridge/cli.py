"""The command `python -m mage_bridge`, which serves an adapter's game or the user's own."""

from __future__ import annotations

import argparse
import ast
import importlib
import importlib.machinery
import importlib.util
import sys
from pathlib import Path
from typing import Any, Callable, Sequence

from .adapters import alfworld, textworld, webshop
from .adapters.gymnasium import from_gymnasium
from .adapters.openspiel import from_openspiel
from .adapters.pettingzoo import from_pettingzoo
from .adapters.prompter import MAX_STEPS
from .interface import GameError, GameLike, game
from .stdio import load_and_serve

PROGRAM = "python -m mage_bridge"


def main(arguments: Sequence[str]) -> None:
    """Serves the game that the arguments name."""
    if arguments and ":" in arguments[0] and not arguments[0].startswith("-"):
        parser = argparse.ArgumentParser(PROGRAM, description="Serves a game of your own.")
        parser.add_argument("game", metavar="FILE.py:NAME", help="or MODULE:NAME")
        reference = parser.parse_args(arguments).game
        load_and_serve(lambda: _load_own(reference))
    else:
        args = _parser(_steps).parse_args(arguments)
        load_and_serve(lambda: _load_adapter(args))


def run_script(adapter: str) -> None:
    """Runs one of the scripts in `bridge/`, which take any number for `--steps`."""
    parser = _parser(lambda text: min(max(int(text), 1), MAX_STEPS), Path(sys.argv[0]).name)
    args = parser.parse_args([adapter, *sys.argv[1:]])
    load_and_serve(lambda: _load_adapter(args))


def _parser(parse_steps: Callable[[str], int], script: str = "") -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        PROGRAM,
        description=f'Serves a game to mage, as in --game "bridge:{PROGRAM} openspiel kuhn_poker".',
        epilog="For a game of your own, give FILE.py:NAME or MODULE:NAME in place of an adapter.",
    )
    adapters = parser.add_subparsers(dest="adapter", required=True, metavar="ADAPTER")

    def add(name: str, about: str, steps: int = MAX_STEPS) -> argparse.ArgumentParser:
        program = script or f"{PROGRAM} {name}"
        adapter = adapters.add_parser(
            name, prog=program, help=about, description=f"Serves {about}."
        )
        about_steps = f"the most steps in an episode (default: {steps})"
        adapter.add_argument("--steps", type=parse_steps, default=steps, help=about_steps)
        return adapter

    for name, library, example in [
        ("gymnasium", "Gymnasium", "FrozenLake-v1"),
        ("pettingzoo", "PettingZoo", "classic/rps-v2"),
    ]:
        adapter = add(name, f"a {library} environment with discrete actions")
        adapter.add_argument("env", help=f"the environment's id, such as {example}")
        adapter.add_argument(
            "--actions",
            type=lambda text: [name.strip() for name in text.split(",")],
            metavar="NAME,…",
            help="the name of each action, in order",
        )
        adapter.add_argument(
            "--set",
            type=_option,
            action="append",
            default=[],
            metavar="KEY=VALUE",
            help=f"an argument of the environment, or of from_{name}; repeatable",
        )
    adapter = add("openspiel", "an OpenSpiel game")
    adapter.add_argument("game", help="such as kuhn_poker or goofspiel(num_cards=4)")
    adapter = add("textworld", "a folder of TextWorld games", 10)
    adapter.add_argument("folder", type=Path, help="it holds .z8 games, each with its .json file")
    add("alfworld", "ALFWorld's text games", 10)
    adapter = add("webshop", "WebShop's text mode", 12)
    adapter.add_argument("checkout", type=Path, help="a checkout in which setup.sh has run")
    adapter.add_argument(
        "--products",
        type=int,
        choices=[100, 1000, 100000],
        help="how many products to load (default: all)",
    )
    adapter.add_argument("--human", action="store_true", help="use the goals that people wrote")
    return parser


def _steps(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= MAX_STEPS):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 to {MAX_STEPS}")
    return int(text)


def _option(text: str) -> tuple[str, Any]:
    """Reads `KEY=VALUE`. The value is a Python literal, `true` or `false`, or else plain text."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not (equals and key.isidentifier()):
        raise argparse.ArgumentTypeError(f"{text!r} is not KEY=VALUE")
    if value.lower() in ("true", "false"):
        return key, value.lower() == "true"
    try:
        return key, ast.literal_eval(value)
    except (ValueError, SyntaxError):
        return key, value


def _load_adapter(args: argparse.Namespace) -> GameLike:
    if args.adapter == "openspiel":
        return from_openspiel(args.game, max_steps=args.steps)
    if args.adapter in ("gymnasium", "pettingzoo"):
        options = {"actions": args.actions, "max_steps": args.steps, **dict(args.set)}
        adapt = from_gymnasium if args.adapter == "gymnasium" else from_pettingzoo
        return adapt(args.env, **options)
    rules = None
    if args.adapter == "textworld":
        name, play = textworld.load(args.folder, args.steps)
    elif args.adapter == "alfworld":
        (name, play), rules = alfworld.load(args.steps), alfworld.RULES
    else:
        name, play = webshop.load(args.checkout, args.products, args.human, args.steps)
        rules = webshop.RULES
    return game(name=name, solo=True, rules=rules)(play)


def _load_own(reference: str) -> Any:
    place, _, name = reference.rpartition(":")
    is_module = all(part.isidentifier() for part in place.split("."))
    if is_module and not place.lower().endswith(".py"):
        module = importlib.import_module(place)
    else:
        module = _import_file(Path(place))
    if not hasattr(module, name):
        names = [key for key in vars(module) if not key.startswith("_")]
        raise GameError(f"{place} defines no {name!r}; it has {', '.join(names) or 'no names'}")
    return getattr(module, name)


def _import_file(path: Path) -> Any:
    """Imports a file, which can import its neighbours as a script can."""
    if not path.is_file():
        raise GameError(f"{path.absolute()} is not a file")
    name = path.stem if path.stem not in sys.modules else f"_game_{path.stem}"
    loader = importlib.machinery.SourceFileLoader(name, str(path.absolute()))
    spec = importlib.util.spec_from_loader(name, loader)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    sys.path.insert(0, str(path.absolute().parent))
    loader.exec_module(module)
    return module
