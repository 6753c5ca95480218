import json
import os
import subprocess
import sys
import time

import pytest
from screen import opened, recorded

from gym_pacman_hitl import Game
from gym_pacman_hitl.agents import SIMULATED_PLAYERS, Strategy, record_games
from gym_pacman_hitl.layouts import TRAINING
from gym_pacman_hitl.recordings import Recording, read_recordings, save_recordings
from gym_pacman_hitl.recordings.controls import Steering
from gym_pacman_hitl.recordings.study import Study, deal

NORTH, EAST, SOUTH, WEST, STOP = range(5)
HOOK = "%%%%%%%\n%P..%G%\n%%%.%%%\n%...%%%\n%%%%%%%"  # the ghost is walled in


@pytest.fixture
def hook(folder):
    (folder / "hook.lay").write_text(HOOK)
    return folder / "recordings"


def test_each_tap_is_one_move_and_other_keys_are_harmless(display, hook):
    with opened(display, "play --player Zoë --layout hook.lay --turn-based --json") as screen:
        screen.press("Right", "F5", "x", "ctrl+s", "alt+Left", "d", "space", "Down")
        screen.xdotool("keydown", "s", "sleep", "0.9", "keyup", "s")  # long enough to repeat
        screen.press("Left+a")
        (game,) = recorded(hook, lambda games: games[0].outcome)
        time.sleep(1.5)
        screen.press("Return", "Right", "Escape")
        summary = json.loads(screen.finish())
    assert game.actions.tolist() == [EAST, EAST, STOP, SOUTH, SOUTH, WEST, WEST]
    assert [game.outcome for game in read_recordings(hook)] == ["win", None]
    assert (summary["player"], summary["games"], summary["observations"]) == ("Zoë", 1, 7)
    assert Strategy.from_recordings(hook).counts.sum(axis=0).tolist() == [5, 0, 0, 2]


def test_real_time_keeps_going_and_pauses_when_the_focus_goes(display, hook):
    with opened(display, "play --layout hook.lay --speed 20 --games 1") as screen:
        screen.press("Right")
        recorded(hook, lambda games: games[0].states[-1].pacman == (1, 3))
        screen.xdotool("windowunmap", "--sync", screen.window, "sleep", "0.5")
        rounds = read_recordings(hook)[0].rounds
        screen.xdotool("sleep", "0.5", "windowmap", "--sync", screen.window)
        assert read_recordings(hook)[0].rounds == rounds
        screen.xdotool("windowfocus", "--sync", screen.window, "sleep", "0.3")
        screen.press("space", "Down")
        screen.xdotool("keydown", "Left")
        screen.finish()
        screen.xdotool("keyup", "Left")
    (game,) = read_recordings(hook)
    assert [a for a in game.actions if a != STOP] == [EAST, EAST, SOUTH, SOUTH, WEST, WEST]


def test_a_kill_loses_no_move(display, hook):
    with opened(display, "play --layout hook.lay --turn-based") as screen:
        screen.press("Right", "Right", "Down")
        recorded(hook, lambda games: games[0].rounds == 3)
    assert read_recordings(hook)[0].actions.tolist() == [EAST, EAST, SOUTH]


def test_closing_the_window_keeps_the_taps_before_it(hook, run, monkeypatch):
    from gym_pacman_hitl.envs.sdl import pygame

    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    pygame.display.init()
    for key in (pygame.K_RIGHT, pygame.K_RIGHT):
        pygame.event.post(pygame.Event(pygame.KEYDOWN, key=key))
    pygame.event.post(pygame.Event(pygame.QUIT))
    assert run("play --layout hook.lay --turn-based")["observations"] == 2


def test_a_replay_shows_in_the_window(display, folder):
    with opened(display, "replay games --game -1 --speed 1 --risks") as screen:
        screen.press("space", "Escape")
        assert "simulated regular on" in screen.finish()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_without_a_display_play_says_so(folder):
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")
    variables = {name: value for name, value in os.environ.items() if name not in hidden}
    command = [sys.executable, "-m", "gym_pacman_hitl.cli", "play", "--player", "a"]
    result = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.splitlines() == ["error: there is no display to open a window on"]


def test_an_early_turn_waits_for_its_exit_but_not_for_ever():
    def steer(corridor):
        steering = Steering()
        steering.press(EAST)
        steering.action({EAST})
        steering.press(NORTH), steering.release(NORTH)
        return [steering.action(exits) for exits in [{EAST}] * corridor + [{EAST, NORTH}]]

    assert steer(2) == [EAST, EAST, NORTH]
    assert steer(6) == [EAST] * 7


def test_a_study_deals_every_layout_in_turn_and_resumes(tmp_path):
    mazes = [Game(name) for name in TRAINING]
    order = [deal(mazes, number, [0]).layout.name for number in range(14)]
    assert sorted(order[:7]) == sorted(order[7:]) == sorted(TRAINING) and order[:7] != order[7:]
    whole = record_games(SIMULATED_PLAYERS["novice"], mazes[0], 3, seed=0)
    part = Recording(whole[0].start, whole[0].actions[:2], whole[0].ghost_actions[:2], player="x")
    save_recordings([*whole, part], tmp_path / "games.jsonl")
    assert Study("simulated novice", tmp_path, mazes).finished == 3
    assert Study("x", tmp_path, mazes).finished == 0
