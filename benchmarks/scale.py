"""Ten times the usual size, and past the limits."""

import tempfile
from pathlib import Path

from interfaces import in_a_process
from mazes import random_maze

from gym_pacman_hitl import Game
from gym_pacman_hitl.agents import SIMULATED_PLAYERS, record_games
from gym_pacman_hitl.experiments.tables import Table
from gym_pacman_hitl.recordings import save_recordings

_CLI = "from gym_pacman_hitl.cli import main; main()"
_LOAD = """
import sys, time, gymnasium, gym_pacman_hitl
gymnasium.make("PacmanHITL").reset()
start = time.perf_counter()
env = gym_pacman_hitl.RelativeState(gymnasium.make("PacmanHITL", layout=sys.argv[1]))
env.reset(), env.step(0)
print(f"the maze itself: {time.perf_counter() - start:.2f} s")
"""
_LEAK = """
import gymnasium, gym_pacman_hitl
from timing import stepping
work = stepping(gym_pacman_hitl.RelativeState(gymnasium.make("PacmanHITL-large")), 100_000)
pages = [work() or int(open('/proc/self/statm').read().split()[1]) for _ in range(11)]
print(f"grew by {pages[-1] - pages[0]} pages")
"""


def table():
    rows = []

    def add(work, code, *arguments, note=None):
        took, peak, printed = in_a_process(code, *arguments, cwd=Path(__file__).parent)
        remark = printed[-1] if note is None else note
        rows.append({"Work": work, "Seconds": f"{took:.2f}", "MB": f"{peak:,.0f}", "Note": remark})

    with tempfile.TemporaryDirectory() as folder:
        for rooms, ghosts, moves in (((12, 12), 4, 50_000), ((38, 38), 40, 500_000)):
            layout, file = random_maze(11, rooms, ghosts, ghosts), f"{folder}/maze.lay"
            Path(file).write_text(str(layout))
            size, maze = f"{len(layout.cells):,} cells, {ghosts} ghosts", ["--layout", file]
            add(f"Load and step, {size}", _LOAD, file)
            for line in (
                "evaluate simulated:expert",
                "evaluate random --shield --games 20",
                "verify random",
            ):
                add(f"{line}, {size}", _CLI, *line.split(), *maze, note="-")
            games = record_games(SIMULATED_PLAYERS["expert"], Game("large"), moves // 430, 0)
            save_recordings(games, f"{folder}/games.jsonl")
            made = f"{sum(game.rounds for game in games):,} moves"
            for line in ("strategy --no-assess", "strategy"):
                add(f"{line}, {made}", _CLI, *line.split(), f"{folder}/games.jsonl", note="-")
        Path(file).write_text("P" + ("." * 200 + "\n") * 200)
        add("A maze past the limit", _CLI, "evaluate", "random", "--layout", file, note="refused")
    add("A million env steps", _LEAK)
    return Table("At scale, each in a fresh process", rows)
