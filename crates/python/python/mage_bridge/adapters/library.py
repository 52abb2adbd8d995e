"""Imports the library that an adapter needs."""

from __future__ import annotations

import importlib
import sys
from typing import Any


def require(module: str, remedy: str) -> Any:
    """Imports the module. If it is missing, the error names this interpreter and the remedy."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        package = module.partition(".")[0]
        if error.name != package:
            raise
        message = f"{sys.executable} has no module named {package!r}; {remedy}"
        raise ModuleNotFoundError(message, name=package) from None
