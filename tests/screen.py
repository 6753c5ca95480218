"""Drives `pacman-hitl` in a real window."""

import contextlib
import subprocess
import sys
import time
import warnings

from gym_pacman_hitl.recordings import read_recordings


class Screen:
    def __init__(self, process, variables):
        self.process, self.variables = process, variables
        self.window = self.xdotool("search", "--sync", "--onlyvisible", "--pid", str(process.pid))
        self.xdotool("windowfocus", "--sync", self.window)

    def xdotool(self, *words):
        command = ["xdotool", *words]
        return subprocess.check_output(command, env=self.variables, text=True, timeout=45).strip()

    def press(self, *keys):
        self.xdotool("key", "--delay", "30", *keys)

    def finish(self):
        printed, errors = self.process.communicate(timeout=90)
        assert self.process.returncode == 0, errors
        return printed


@contextlib.contextmanager
def opened(variables, line):
    command = [sys.executable, "-m", "gym_pacman_hitl.cli", *line.split()]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=variables, **pipes) as process:
        try:
            yield Screen(process, variables)
        finally:
            process.kill()


def recorded(folder, condition):
    """The games in a folder, as soon as they meet a condition."""
    for _ in range(900):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            games = read_recordings(folder, may_be_empty=True) if folder.exists() else []
        if games and condition(games):
            return games
        time.sleep(0.05)
    raise TimeoutError(f"still waiting, with {games}")
