import json
import os
import shutil
import subprocess

import pytest
from support import OUTSIDE, TINY

from gym_pacman_hitl.agents import Strategy
from gym_pacman_hitl.cli import main
from gym_pacman_hitl.experiments.demo import simulate_study
from gym_pacman_hitl.recordings import save_recordings


@pytest.fixture(scope="session")
def games():
    return simulate_study("regular", 1500)


@pytest.fixture(scope="session")
def strategy(games):
    return Strategy.from_recordings(games)


@pytest.fixture(scope="session")
def keyboard_strategy():
    return Strategy.from_recordings(OUTSIDE / "recorded-games" / "a")


@pytest.fixture
def folder(tmp_path, monkeypatch, games, strategy):
    """A working folder that holds recordings, a strategy and a layout."""
    monkeypatch.chdir(tmp_path)
    save_recordings(games, "games/regular.jsonl")
    strategy.save("regular.json")
    (tmp_path / "tiny.lay").write_text(TINY)
    return tmp_path


@pytest.fixture
def run(folder, capsys):
    """Runs a command, and returns its JSON or its text."""

    def command(line, *more, text=False):
        if text:
            assert main([*line.split(), *more]) == 0
            return capsys.readouterr().out
        status = main([*line.split(), *more, "--json"])
        printed = capsys.readouterr()
        assert status == 0, printed.err
        return json.loads(printed.out)

    return command


@pytest.fixture(scope="session")
def display():
    """The variables with which a program opens its window on a virtual screen."""
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs Xvfb and xdotool")
    command = ["Xvfb", "-displayfd", "1", "-noreset", "-screen", "0", "1024x768x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        number = int(server.stdout.readline())
        yield os.environ | {"DISPLAY": f":{number}", "SDL_VIDEODRIVER": "x11"}
        server.terminate()
