"""A folder of TextWorld games, for `--game "bridge:python3 bridge/textworld_adapter.py FOLDER"`."""

from protocol import run_script

# isort: split
from mage_bridge.adapters.textworld import episode, load, split_of

__all__ = ["episode", "load", "split_of"]

if __name__ == "__main__":
    run_script("textworld")
