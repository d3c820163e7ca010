"""Runs a job, and spoils it at one of the steps that change its store.

    python sabotage.py kill|full HOME DATE STEP...

Each step's run is a process of its own, in a copy of HOME named HOME-<step>, and its exit code is
printed. `kill` is a real SIGKILL; `full` fails that step and each later one that needs space. A run
that has fewer steps prints "unspoilt", and is the last.
"""

import errno
import os
import shutil
import signal
import sys
from contextlib import redirect_stdout

from evalframe._cli.main import app


class Saboteur:
    def __init__(self, how):
        self.how, self.store, self.steps_left = how, None, 0

    def is_step(self, event, args):
        if event not in ("open", "os.mkdir", "os.rename", "os.remove"):
            return False
        if not self.store or not str(args[0]).startswith(self.store):
            return False
        if event == "open" and not args[2] & os.O_CREAT:
            return False
        exists = os.path.exists(args[0])
        if event == "os.remove":
            return exists and self.how == "kill"
        return exists == (event == "os.rename")

    def __call__(self, event, args):
        if self.is_step(event, args):
            self.steps_left -= 1
            if self.steps_left <= 0 and self.how == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            if self.steps_left <= 0:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def main(how, home, date, *steps):
    sys.addaudithook(saboteur := Saboteur(how))
    for step in steps:
        copy = shutil.copytree(home, f"{home}-{step}")
        saboteur.store, saboteur.steps_left = f"{copy}/store", int(step)
        with redirect_stdout(sys.stderr):
            code = app(["run", f"{copy}/job.toml", "--date", date], standalone_mode=False)
        print("unspoilt" if saboteur.steps_left > 0 else code)
        if saboteur.steps_left > 0:
            return


if __name__ == "__main__":
    main(*sys.argv[1:])
