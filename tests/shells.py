"""This module shows what a program receives when a user pastes text into the shell of this system."""

import json
import shlex
import subprocess
import sys


def split_as_shell(text):
    """Return the arguments that a pasted text becomes. On Windows, cmd.exe itself is asked."""
    if sys.platform != "win32":
        return shlex.split(text)
    line = f'"{sys.executable}" -c "import json, sys; print(json.dumps(sys.argv[1:]))" {text}'
    return json.loads(subprocess.run(line, shell=True, capture_output=True, check=True).stdout)
