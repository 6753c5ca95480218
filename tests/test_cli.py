import dataclasses
import os
import subprocess
import sys
from pathlib import Path

import pytest

from gym_pacman_hitl.agents import Strategy
from gym_pacman_hitl.cli import main
from gym_pacman_hitl.recordings import read_recordings


def test_strategy(run, strategy):
    result = run("strategy games -o new.json --picture new.png")
    assert (result["games"], result["observations"]) == (strategy.games, strategy.observations)
    assert Strategy.load("new.json") == strategy and Path("new.png").stat().st_size
    assert run("strategy games new.json")["games"] == 2 * strategy.games
    assert "T-Crossing-Left-Right" in run("strategy new.json", text=True)


def test_evaluate(run):
    result = run("evaluate safe:regular.json --games 300 --seed 1")
    low, high = result["win_rate_interval"]
    assert low < result["win_rate"] < high and result["steps"] > result["random_choices"] > 0
    assert run("evaluate safe:games --games 300 --seed 1") == result
    assert run("evaluate safe,argmax:games")["selection"] == "argmax"
    shielded = run("evaluate safe:regular.json --games 50 --shield --shield-ghosts games")
    assert shielded["shielded_random"]["interventions"] > shielded["interventions"] > 0
    assert "shielded random" in run("evaluate simulated:novice --delta 0.5 --games 5", text=True)


def test_verify(run):
    result = run("verify random --horizon 16")
    assert (result["method"], result["horizon"]) == ("exact", 16)
    assert result["death"] == pytest.approx([0.7289189899899764] * 2, abs=1e-9)
    assert run("verify random --layout large --budget 1000 --games 100")["method"] == "statistical"
    shielded = run("verify safe:regular.json --layout tiny.lay --shield")
    assert shielded["death"] == shielded["shielded_random"]["death"] == [0, 0]


def test_verify_explains(run):
    line = "verify random --layout tiny.lay --optimum --deaths why --export tiny.drn --property"
    result = run(line, 'P=? [F "win"]')
    assert result["properties"]['P=? [F "win"]'] == pytest.approx(result["win"])
    assert result["gap"][0] == pytest.approx(result["optimum"]["win"][0] - result["win"][1])
    assert [game.outcome for game in read_recordings("why")] == ["loss"] * 3
    assert all(
        Path(name).exists() for name in ("why/deaths.png", "why/death-1.gif", "tiny.drn.csv")
    )


def test_tree(run):
    rows = run("tree random --steps 8 --budget 40 --plot tree.png")["rows"]
    assert (rows[1]["step"], rows[1]["total_states"], rows[1]["exact"]) == (2, 16, True)
    assert not rows[-1]["exact"] and "death_interval" in rows[-1]
    assert "not probabilities" in run("tree random --steps 2", text=True)


def test_replay(run, games):
    assert run("replay games --game 2 --gif game.gif")["score"] == games[1].score
    assert run("replay optimal --layout tiny.lay --risks --gif best.gif")["outcome"] == "win"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("evaluate nobody", "unknown agent 'nobody'"),
        ("evaluate saef:regular.json", "unknown agent 'saef'"),
        ("evaluate safe", "write safe:FILE"),
        ("evaluate safe:missing.json", "missing.json: No such file"),
        ("evaluate safe:tiny.lay", "tiny.lay is not a recording"),
        ("evaluate safe,colour=red:regular.json", "colour"),
        ("evaluate safe,edges=3,2:regular.json", "label edges"),
        ("evaluate mixed,food_weight=2:regular.json", "food_weight"),
        ("evaluate q:regular.json", "not a readable q model"),
        ("evaluate ppo:regular.json", "not a readable ppo model"),
        ("evaluate no_such_module:policy", "cannot import"),
        ("evaluate math:pi", "not a policy"),
        ("evaluate random --layout huge", "unknown layout 'huge'"),
        ("evaluate random --layout regular.json", "line 1, column 1"),
        ("evaluate random --ghosts clever", "unknown ghosts 'clever'"),
        ("evaluate random --rewards none", "unknown rewards"),
        ("evaluate random --num-ghosts -1", "num_ghosts"),
        ("evaluate random --games 0", "--games"),
        ("evaluate random --delta 2", "delta"),
        ("evaluate random --colour", "--colour"),
        ("verify random --horizon 0", "horizon"),
        ("verify random --layout large --method exact --budget 1000", "outgrows the budget"),
        ("verify random --export model.txt", ".drn or .umb"),
        ("tree random --plot tree.doc", "picture type"),
        ("strategy nowhere", "no such file or folder"),
        ("strategy games -o games", "is a folder"),
        ("strategy games -o games/regular.jsonl", "is not a strategy"),
        ("strategy games --player bob", "only of simulated regular"),
        ("replay games --game 99", "no game 99"),
        ("replay random --gif game.mp4", ".gif"),
        ("train sarsa -o x", "unknown learner"),
        ("train q -o x --set rate=1", "no setting 'rate'"),
        ("train q -o x --set discount=7", "discount"),
        ("train q -o x --steps 5", "episodes, not steps"),
        ("train q -o x --resume", "x: No such file"),
        ("compare q,colour=red", "no setting 'colour'"),
        ("compare random --layout tiny.lay --layout ./tiny.lay", "two games are called tiny"),
        ("minari games --dataset ../up", "id looks like"),
        ("frobnicate", "No such command"),
    ],
)
def test_bad_input_gets_one_line_that_names_the_cause(line, cause, folder, capsys):
    assert main(line.split()) in (1, 2)
    printed = capsys.readouterr()
    (message,) = printed.err.splitlines()
    assert cause in message and not printed.out


def test_a_name_prints_as_text_in_any_terminal(folder, strategy):
    dataclasses.replace(strategy, players=("Zoë\x1b[2J",)).save("named.json")
    command = [sys.executable, "-m", "gym_pacman_hitl.cli", "strategy", "named.json"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert rb"Zo\xeb\x1b[2J" in printed


def test_help_imports_nothing_heavy():
    script = "import sys; from gym_pacman_hitl.cli import main; main([]); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "evaluate" in loaded and not loaded & {"numba", "scipy", "torch", "matplotlib", "pygame"}
