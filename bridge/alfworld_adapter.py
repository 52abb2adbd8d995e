"""ALFWorld's text games, for `--game "bridge:python3 bridge/alfworld_adapter.py"`."""

from protocol import run_script

# isort: split
from mage_bridge.adapters.alfworld import FOLDERS, RULES, is_playable, load

__all__ = ["FOLDERS", "RULES", "is_playable", "load"]

if __name__ == "__main__":
    run_script("alfworld")
