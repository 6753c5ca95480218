import copy
import errno
import pickle
import subprocess
import sys
import types
import warnings

import gymnasium as gym
import minari
import numpy as np
import pytest
from PIL import Image
from support import REFERENCE

from gym_pacman_hitl import DirectionalGhosts, Game, PacmanError, RecordGames, RelativeState
from gym_pacman_hitl.agents import SIMULATED_PLAYERS, Strategy, record_games
from gym_pacman_hitl.recordings import (
    DamagedRecordingWarning,
    export_minari,
    fit_ghosts,
    read_recordings,
    save_recordings,
)
from gym_pacman_hitl.recordings.replay import save_gif

PLAYER = SIMULATED_PLAYERS["casual"]


def record(path, games=2, player="Zoë", seed=0):
    """Returns each game's score."""
    env, scores = RecordGames(RelativeState(gym.make("PacmanHITL-ring")), path, player), []
    PLAYER.seed(seed)
    with env:
        for game in range(games):
            observation, done = env.reset(seed=seed + game)[0], False
            while not done:
                observation, _, done, _, _ = env.step(PLAYER.predict(observation)[0])
            scores.append(env.unwrapped.score)
    return scores


def moves(games):
    return [(game.actions.tolist(), game.outcome) for game in games]


def read_quietly(path):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DamagedRecordingWarning)
        return read_recordings(path, may_be_empty=True)


def test_recorded_games_replay_to_their_scores_among_other_files(tmp_path):
    scores = record(tmp_path, 3)
    (tmp_path / ".DS_Store").write_bytes(b"\0\0\1Bud1")
    (tmp_path / "README.md").write_text("# Our study")
    Strategy.from_recordings(tmp_path).save(tmp_path / "strategy.json")
    games = read_recordings([tmp_path, tmp_path])
    assert [game.score for game in games] == scores
    assert {game.player for game in games} == {"Zoë"}


def test_a_file_cut_anywhere_keeps_every_move_before_the_cut(tmp_path):
    record(tmp_path / "whole.jsonl")
    data, whole = (tmp_path / "whole.jsonl").read_bytes(), read_recordings(tmp_path)
    actions = np.concatenate([game.actions for game in whole]).tolist()
    (tmp_path / "cut").mkdir()
    for size in range(0, len(data), 7):
        (tmp_path / "cut" / "cut.jsonl").write_bytes(data[:size])
        kept = [int(move) for game in read_quietly(tmp_path / "cut") for move in game.actions]
        lines = data[:size].count(b"\n")
        closing_lines = (lines > whole[0].rounds) + (lines > len(actions) + 1)
        assert len(kept) >= lines - closing_lines and kept == actions[: len(kept)]


def test_a_damaged_line_is_named_and_costs_a_finished_game_nothing(tmp_path):
    path = tmp_path / "games.jsonl"
    record(path)
    lines, expected = path.read_bytes().splitlines(), moves(read_recordings(path))
    for number in range(len(lines)):
        path.write_bytes(b"\n".join([*lines[:number], lines[number][:25], *lines[number + 1 :]]))
        with pytest.warns(DamagedRecordingWarning, match=f"games.jsonl, line {number + 1}:"):
            assert moves(read_recordings(path)) == expected


def test_a_recording_saved_on_windows_reads_the_same(tmp_path):
    path = tmp_path / "games.jsonl"
    record(path)
    expected = moves(read_recordings(path))
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"  \r\n") + b"\r\n")
    assert moves(read_recordings(path)) == expected


def test_another_format_version_is_named(tmp_path):
    path = tmp_path / "games.jsonl"
    record(path)
    path.write_bytes(path.read_bytes().replace(b'"version":1', b'"version":7'))
    with pytest.raises(PacmanError, match="version 7, but this release reads version 1"):
        read_recordings(path)


def test_an_abandoned_game_keeps_its_moves_and_has_no_outcome(tmp_path):
    env = RecordGames(gym.make("PacmanHITL-small"), tmp_path)
    env.reset(seed=0)
    env.step(0), env.step(4), env.step(0)
    strategy = Strategy.from_recordings(tmp_path)
    assert (strategy.observations, strategy.results["small"].unfinished) == (2, 1)
    twin = copy.deepcopy(env)
    twin.step(0)
    assert sorted(game.rounds for game in read_recordings(tmp_path)) == [3, 4]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
def test_a_full_disk_is_an_error_that_loses_only_the_last_move(tmp_path):
    script = """
import resource, signal, sys, gymnasium, gym_pacman_hitl
env = gym_pacman_hitl.RecordGames(gymnasium.make("PacmanHITL-small", num_ghosts=0), sys.argv[1])
env.reset(), env.step(0)
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
for made in range(1, 100):
    try:
        env.step(4)
    except OSError as error:
        print(made, error.errno)
        break
"""
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True)
    made, reason = map(int, printed.split())
    assert reason == errno.EFBIG and read_quietly(tmp_path)[0].rounds == made


@pytest.mark.parametrize("player", ["../x", "<b>", "=1+1", "Zoë", "CON", "a" * 300])
def test_a_name_stays_text_and_two_windows_share_a_folder(player, tmp_path):
    folder = tmp_path / "study"
    record(folder, 1, player), record(folder, 1, player)
    assert [file.parent for file in tmp_path.rglob("*.jsonl")] == [folder, folder]
    assert [game.player for game in read_recordings(folder)] == [player, player]


@pytest.mark.parametrize("protocol", range(6))
def test_berkeleys_pickles_are_read_in_every_protocol(protocol, tmp_path, monkeypatch):
    layout_class = type("Layout", (), {"__module__": "layout"})
    monkeypatch.setitem(sys.modules, "layout", types.SimpleNamespace(Layout=layout_class))
    layout = layout_class()
    layout.layoutText = ["%%%%%%%%", "%P..G G%", "%%%%%%%%"]
    content = {"layout": layout, "actions": [(0, "East"), (1, "East"), (0, "East")]}
    (tmp_path / "recorded-game-1").write_bytes(pickle.dumps(content, protocol))
    (game,) = read_recordings(tmp_path)
    assert (game.outcome, game.score, game.layout.num_ghosts) == ("win", 518, 1)


def test_a_pickle_that_names_anything_else_is_refused_and_not_run(tmp_path):
    marker = tmp_path / "ran"
    (tmp_path / "recorded-game-1").write_bytes(f"cos\nmkdir\n(V{marker}\ntR.".encode())
    with pytest.raises(PacmanError, match=r"refused, because it names 'os\.mkdir'"):
        read_recordings(tmp_path)
    assert not marker.exists()


def test_files_of_format_version_1_open():
    games = read_recordings(REFERENCE / "version-1" / "games.jsonl")
    assert [(game.outcome, game.rounds) for game in games] == [("win", 21), (None, 2)]
    assert Strategy.load(REFERENCE / "version-1" / "strategy.json") == Strategy.from_recordings(
        games
    )


def test_a_ghost_model_is_learned_from_recordings():
    game = Game("medium", DirectionalGhosts(0.7, 0.3))
    fitted = fit_ghosts(record_games(SIMULATED_PLAYERS["expert"], game, 300, seed=0))
    assert (fitted.attack, fitted.flee) == pytest.approx((0.7, 0.3), abs=0.06)


def test_a_gif_lasts_as_long_as_the_game(tmp_path, games):
    save_gif(games[0], tmp_path / "game.gif", speed=3.3333)
    with Image.open(tmp_path / "game.gif") as gif:
        total = sum(gif.seek(frame) or gif.info["duration"] for frame in range(gif.n_frames))
    assert total == 300 * (games[0].rounds + 1) + 1500


@pytest.mark.parametrize("view", ["vector", "relative"])
def test_a_minari_dataset_replays_in_its_recovered_env(view, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    (tmp_path / "own.lay").write_text("%%%%%%\n%P...%\n%.%%.%\n%....%\n%%%%%%")
    mazes = Game(tmp_path / "own.lay"), Game("small")
    save_recordings([r for g in mazes for r in record_games(PLAYER, g, 2, 0)], tmp_path / "g.jsonl")
    (tmp_path / "own.lay").unlink()
    ids = export_minari(tmp_path / "g.jsonl", "pacman/test-v0", view)
    assert ids == ["pacman/test-own-v0", "pacman/test-small-v0"]
    assert minari.load_dataset(ids[1]).total_episodes == 2
    dataset = minari.load_dataset(ids[0])
    env, episode = dataset.recover_environment(), dataset[0]
    assert (env.reset()[0] == episode.observations[0]).all()
    for step, action in enumerate(episode.actions):
        observation, reward, terminated, _, _ = env.step(action)
        assert (observation == episode.observations[step + 1]).all()
        assert (reward, terminated) == (episode.rewards[step], episode.terminations[step])
    with pytest.raises(PacmanError, match="exists"):
        export_minari(tmp_path / "g.jsonl", "pacman/test-v0", view)
