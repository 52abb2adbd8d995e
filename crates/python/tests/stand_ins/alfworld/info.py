"""A stand-in for ALFWorld's module of paths."""

import os

ALFWORLD_DATA = os.environ["ALFWORLD_DATA"]
