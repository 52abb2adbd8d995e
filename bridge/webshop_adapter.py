"""WebShop's text mode, for `--game "bridge:python3 bridge/webshop_adapter.py CHECKOUT"`."""

from protocol import run_script

# isort: split
from mage_bridge.adapters.webshop import RULES, load

__all__ = ["RULES", "load"]

if __name__ == "__main__":
    run_script("webshop")
