"""The command line, which the package carries."""

import json
import os
import subprocess
import sys
from collections.abc import Iterable
from typing import Any, NoReturn

from ._library import FOLDER, Error, InvalidError, NoDeviceError

_PROGRAM = str(FOLDER / "ocellus")
_FAULTY = 1  # the exit status that still comes with a report
_ERRORS = {2: InvalidError, 4: NoDeviceError}


def doctor(device: str | None = None, *, probes: Iterable[str] = ()) -> dict[str, Any]:
    """Tests every driver, or one, and gives the report of `ocellus doctor --json`.

    The probes run in other processes, since a faulty driver may crash or hang.
    """
    options = [f"--probe={name}" for name in probes] + ([f"--device={device}"] if device else [])
    done = subprocess.run(
        [_PROGRAM, "doctor", "--json", *options],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    if done.returncode not in (0, _FAULTY):
        message = done.stderr.decode(errors="replace").strip() or f"status {done.returncode}"
        raise _ERRORS.get(done.returncode, Error)(message)
    return dict(json.loads(done.stdout))


def main() -> NoReturn:
    os.execv(_PROGRAM, [_PROGRAM, *sys.argv[1:]])
