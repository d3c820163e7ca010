"""Runs a job again and again, and spoils each run at the next step that changes its store.

    python sabotage.py kill|full HOME DATE

Each run is in a copy of HOME named HOME-<step>, and a line says how it ended. The last has too few
steps, and prints "unspoilt". `full` fails the step and each later one that needs space. `kill`
halts the run's thread at the step, and one real SIGKILL then ends them all: a process for each
would spend most of its time on imports.
"""

import errno
import itertools
import os
import queue
import shutil
import signal
import sys
import threading

from evalframe._cli.main import app


class Saboteur:
    def __init__(self, how):
        self.how, self.store, self.steps_left = how, None, 0
        self.endings = queue.SimpleQueue()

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
                self.endings.put("halted")
                threading.Event().wait()
            if self.steps_left <= 0:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def main(how, home, date):
    sys.addaudithook(saboteur := Saboteur(how))
    sys.stdout = sys.stderr

    def run(job):
        code = "crashed"
        try:
            code = app(["run", job, "--date", date], standalone_mode=False)
        finally:
            saboteur.endings.put("unspoilt" if saboteur.steps_left > 0 and not code else code)

    for step in itertools.count(1):
        copy = shutil.copytree(home, f"{home}-{step}")
        saboteur.store, saboteur.steps_left = f"{copy}/store", step
        threading.Thread(target=run, args=[f"{copy}/job.toml"]).start()
        print(saboteur.endings.get(), file=sys.__stdout__, flush=True)
        if saboteur.steps_left > 0:
            break
    if how == "kill":
        os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main(*sys.argv[1:])
