"""The docs' code runs. A `console` block needs a person or minutes, so it is only parsed."""

import ast
import doctest
import importlib
import pkgutil
import re
import runpy
import shlex
import sys

import pytest
import typer
from support import ROOT

import gym_pacman_hitl
from gym_pacman_hitl.cli import app, main

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
LAYERS = ["game", "envs", "recordings", "agents", "verification", "experiments", "cli"]
MODULES = [
    module.name
    for module in pkgutil.walk_packages(gym_pacman_hitl.__path__, "gym_pacman_hitl.")
    if not module.name.endswith("__main__")
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_code_runs_and_its_links_lead_somewhere(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    text, names = page.read_text(), {}
    if page.name != "recording.md" and "recording.md)" in text:
        main(["play", "--simulated", "regular", "--games", "30"])
        main(["strategy", "recordings", "-o", "player.json", "--no-assess"])
    for language, code in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(code, names)
        for line in re.findall(r"^pacman-hitl (.*)", code, re.MULTILINE):
            name, *arguments = shlex.split(line, comments=True)
            if language == "bash":
                assert main([name, *arguments]) == 0
            else:
                typer.main.get_command(app).commands[name].make_context(name, arguments)
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"\W+", "-", own.lower()).strip("-") for own in headings]


@pytest.mark.parametrize(
    ("name", "arguments", "printed"),
    [
        ("plug_in_agent", [], "exact"),
        ("ppo", ["5000"], "exact"),
        ("shielded_maskable_ppo", ["5000"], "0 deaths"),
        ("strategy_as_policy", [], "pooled of simulated regular"),
        ("warm_start_study", ["2"], "2 of 2"),
    ],
)
def test_an_example_runs(name, arguments, printed, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [name, *arguments])
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
    assert printed in capsys.readouterr().out


def test_the_docstrings_examples_hold():
    results = [doctest.testmod(importlib.import_module(name)) for name in MODULES]
    assert sum(result.failed for result in results) == 0 < sum(r.attempted for r in results)


def test_imports_run_one_way():
    def layer(name):
        parts = name.split(".")
        return LAYERS.index(parts[1]) if parts[1:] and parts[1] in LAYERS else -1

    for name in MODULES:
        source = ast.parse(importlib.util.find_spec(name).loader.get_source(name))
        for node in ast.walk(source):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("gym_pacman_hitl"):
                assert layer(node.module) <= layer(name), f"{name} imports {node.module}"
