import csv
import dataclasses
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import ray

from gym_pacman_hitl import Game
from gym_pacman_hitl.agents import RandomAgent, SafeAgent, Strategy
from gym_pacman_hitl.experiments import compare, comparison
from gym_pacman_hitl.recordings import save_recordings
from gym_pacman_hitl.verification import Verifier

GRID = {"layouts": "tiny.lay", "seeds": 2, "episodes": 300, "games": 200}


def test_a_comparison_has_exact_values_gaps_and_a_shielded_baseline(folder, run, strategy):
    result = run(
        "compare safe:regular.json optimal q,shield --layout tiny.lay --seeds 3 --episodes 200"
        " --ghosts random --ghosts directional --workers 1 -o out"
    )
    assert [row["agent"] for row in result["rows"]] == 2 * [
        "safe:regular.json (simulated)",
        "optimal",
        "q,shield",
        "q,shield, then unshielded",
        "shielded random",
    ]
    safe, optimal, shielded, bare, _ = result["rows"][:5]
    exact = Verifier(Game("tiny.lay")).check(SafeAgent(strategy), 1000).win.middle
    assert safe["exact_win"] == pytest.approx(exact)
    assert safe["gap"] == pytest.approx(optimal["exact_win"] - exact)
    assert (shielded["seeds"], shielded["training_deaths"], bare["shield"]) == (3, 0, None)
    assert json.loads(Path("out/results.json").read_text())["rows"] == result["rows"]
    assert len(Path("out/results.csv").read_text().splitlines()) == 11
    assert "http" not in Path("out/report.html").read_text()


def test_finished_runs_are_kept_until_their_inputs_change(folder, games, monkeypatch):
    agents, done = ["safe:regular.json", "q"], []
    first = compare(agents, out="out", **GRID)
    run_jobs = comparison.run_jobs
    monkeypatch.setattr(comparison, "run_jobs", lambda *a: done.append(len(a[1])) or run_jobs(*a))
    assert compare(agents, out="out", **GRID) == first
    next(Path("out/runs").iterdir()).write_text('[{"evalua')
    assert compare(agents, out="out", **GRID) == first
    Strategy.from_recordings(games[:2]).save("regular.json")
    assert compare(agents, out="out", **GRID).rows[0] != first.rows[0]
    assert done == [0, 1, 1]


def test_processes_and_ray_give_what_one_process_gives(folder, monkeypatch):
    agents = ["safe,shield:regular.json", RandomAgent(), "q"]
    expected = compare(agents, **GRID)
    assert compare(agents, workers=2, **GRID) == expected
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    assert compare(agents, ray="local", **GRID) == expected
    assert not ray.is_initialized()


def test_names_stay_text_in_the_demos_report_and_table(folder, run, games, monkeypatch):
    names = ["<b>", "=1+1", "Zoë", "../x", "$\\oops$"]
    named = [dataclasses.replace(g, player=n, simulated=False) for g, n in zip(games, names)]  # noqa: B905
    save_recordings(named, "people.jsonl")
    monkeypatch.setitem(sys.modules, "sb3_contrib", None)
    result = run("demo people.jsonl --layout tiny.lay --games 20 --workers 1 --out out")
    assert list(result["players"]) == names and "PPO is left out" in result["omissions"][0]
    page = Path("out/report.html").read_text()
    assert "<b>" not in page and "&lt;b&gt;" in page and "Zoë" in page and "simulated" not in page
    assert len(list(Path("out/strategies").iterdir())) == 5

    compare(dict.fromkeys(names, "random"), "tiny.lay", games=5).save("named")
    with Path("named/results.csv").open(encoding="utf-8-sig") as file:
        assert [row["agent"] for row in csv.DictReader(file)][:3] == ["<b>", "'=1+1", "Zoë"]


def test_a_plug_in_is_found_by_its_entry_point(folder):
    Path("own.py").write_text(
        "def lazy(seen, masks):\n    print('hi')\n    return masks * [0, 0, 0, 0, 1]"
    )
    Path("own-1.dist-info").mkdir()
    Path("own-1.dist-info/METADATA").write_text("Name: own\nVersion: 1")
    Path("own-1.dist-info/entry_points.txt").write_text("[gym_pacman_hitl.agents]\nidle = own:lazy")
    command = [sys.executable, "-m", "gym_pacman_hitl.cli", "compare", "idle", "own:lazy", "--json"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": "."})
    assert [row["exact_win"] for row in json.loads(printed)["rows"]] == [0, 0]
