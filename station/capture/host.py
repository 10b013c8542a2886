"""What a capture asks of the computer: to stay awake, and to tell the lab how it ended."""

import logging
import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from station.rig.rig import Rig

log = logging.getLogger(__name__)

NOTIFY_S = 60


def keeping_awake(rig: Rig) -> AbstractContextManager[object]:
    if rig.source == "simulated" or not rig.config.safety.keep_awake:
        return nullcontext()
    from wakepy import keep

    remedy = "make sure that it never sleeps, and set safety.keep_awake: false"
    return keep.running(on_fail=lambda _: log.warning("warning: this computer cannot be kept awake; %s", remedy))


def notify(command: Sequence[str], folder: Path, facts: Mapping[str, str]) -> None:
    """No shell reads the command, and the facts go in its environment, so an object's name can never run."""
    if not command:
        return
    environment = os.environ | {f"STATION_{key.upper()}": value.replace("\0", "") for key, value in facts.items()}
    # Windows would look for it from our own folder, and try no ending but .exe.
    program = command[0] if Path(command[0]).name == command[0] else str(folder.absolute() / command[0])
    line = [shutil.which(program) or program, *command[1:]]
    try:
        # Standard output is for results.
        subprocess.run(
            line, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=2, timeout=NOTIFY_S, check=True
        )
    except (OSError, subprocess.SubprocessError) as error:
        # Not the whole command, which can hold a token.
        if isinstance(error, subprocess.CalledProcessError):
            cause = f"exit code {error.returncode}"
        else:
            cause = str(error.strerror) if isinstance(error, OSError) else f"stopped after {NOTIFY_S} s"
        log.warning("warning: capture.notify: %s failed (%s); check it in station.yaml", command[0], cause)
