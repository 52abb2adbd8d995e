"""Runs as `python -m mage_bridge`, or as `python PATH/mage_bridge` where it is not installed."""

import importlib.util
import os
import sys


def import_this_folder() -> None:
    """Imports the package alone. What lies beside it may be built for another version of Python."""
    folder = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != folder]
    spec = importlib.util.spec_from_file_location("mage_bridge", f"{folder}/__init__.py")
    assert spec is not None and spec.loader is not None
    sys.modules["mage_bridge"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["mage_bridge"])


if __name__ == "__main__":
    if not __package__:
        import_this_folder()
    from mage_bridge.cli import main

    main(sys.argv[1:])
