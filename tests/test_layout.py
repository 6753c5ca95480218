import gymnasium as gym
import pytest
from support import OUTSIDE, TINY, needs_outside_data

from gym_pacman_hitl import Game, Layout, PacmanError
from gym_pacman_hitl.agents import RandomAgent
from gym_pacman_hitl.experiments import evaluate
from gym_pacman_hitl.layouts import BUNDLED, TRAINING


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + TINY.replace("\n", "\r\n"),
        TINY.replace("\n", "\r"),
        TINY.replace("\n", " \t\n  ") + "\n\n",
        TINY.lower(),
    ],
)
def test_a_layout_reads_the_same_however_it_was_saved(saved, tmp_path):
    (tmp_path / "own.lay").write_bytes(saved.encode())
    assert Layout.load(tmp_path / "own.lay") == Layout.parse(TINY)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n", "empty"),
        ("%%%\n%.%", "no Pac-Man"),
        ("\n%P P%", "line 2, column 4: a second Pac-Man"),
        ("%P%.", "line 1, column 2: Pac-Man is walled in"),
        ("%%%%\n  %P#%", "line 2, column 5: unknown symbol '#'"),
        ("P" + "." * 10_000, "10,001 open cells"),
        ("P" + "G" * 65, "65 ghosts"),
    ],
)
def test_a_bad_layout_names_its_file_and_the_cause(text, message, tmp_path):
    (tmp_path / "bad.lay").write_text(text)
    with pytest.raises(PacmanError, match=f"bad.lay.*{message}"):
        Game(tmp_path / "bad.lay")


def test_ghosts_are_ordered_by_digit_then_column_then_from_the_bottom():
    layout = Layout.parse("2.G.G\nP.1..")
    assert layout.ghosts == ((1, 2), (0, 2), (0, 4), (0, 0))
    assert Game(layout, num_ghosts=2).initial_state().ghosts == ((1, 2), (0, 2))


def test_outside_the_drawing_is_wall_and_a_sealed_ghost_stops():
    game = Game("P.%G\n")
    ((_, state, reward),) = game.transitions(game.initial_state(), 0)
    assert (state.pacman, state.ghosts, reward) == ((0, 0), ((0, 3),), -1)


@pytest.mark.parametrize("name", BUNDLED)
def test_all_food_of_a_bundled_layout_can_be_reached(name):
    layout = Layout.load(name)
    reached = [layout.pacman]
    for cell in reached:
        reached += set(layout.exits(cell).values()).difference(reached)
    assert set(reached) == set(layout.cells)


def test_the_training_layouts_differ_and_cover_every_field_piece(strategy):
    layouts = [Layout.load(name) for name in TRAINING]
    assert len({layout.shape for layout in layouts}) >= 6
    assert {layout.num_ghosts for layout in layouts} == {1, 2, 3}
    assert all(piece.observations > 10 for piece in strategy.coverage().values())


@needs_outside_data
def test_berkeleys_layouts_load_and_play():
    files = sorted((OUTSIDE / "berkeley-layouts").glob("*.lay"))
    assert len(files) == 46
    for file in files:
        env = gym.make("PacmanHITL", layout=file, ghosts="directional", max_episode_steps=50)
        assert env.reset(seed=0)[0] in env.observation_space
        assert env.step(1)[0] in env.observation_space
        assert evaluate(RandomAgent(), env, games=5).steps >= 5
