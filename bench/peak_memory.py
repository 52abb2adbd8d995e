"""Runs a command, and prints its peak resident memory in bytes. It needs Unix.

Usage: peak_memory.py COMMAND...
"""

import resource
import subprocess
import sys

subprocess.run(sys.argv[1:], stdout=sys.stderr, check=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(peak * (1 if sys.platform == "darwin" else 1024))
