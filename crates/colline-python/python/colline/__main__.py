"""`python -m colline`, for where the program is not on PATH."""

import os
import subprocess
import sys

from ._program import program

if os.name == "posix":
    os.execv(program(), ["colline", *sys.argv[1:]])
sys.exit(subprocess.call([program(), *sys.argv[1:]]))
