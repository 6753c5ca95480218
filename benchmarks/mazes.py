"""Seeded random mazes, for tests and benchmarks."""

import numpy as np

from gym_pacman_hitl import Layout


def random_maze(
    seed: int, rooms: tuple[int, int], ghosts: int, capsules: int = 0, food: int | None = None
) -> Layout:
    """A spanning tree over a grid of rooms, with some walls knocked out to make loops."""
    rng = np.random.default_rng(seed)
    grid = np.full((2 * rooms[0] + 1, 2 * rooms[1] + 1), "%")
    grid[1, 1], trail = " ", [(1, 1)]
    while trail:
        row, column = trail[-1]
        for down, across in rng.permutation([(0, 1), (1, 0), (0, -1), (-1, 0)]):
            there = row + 2 * down, column + 2 * across
            inside = 0 < there[0] < grid.shape[0] and 0 < there[1] < grid.shape[1]
            if inside and (grid[there] == "%" or rng.random() < 0.1):
                grid[row + down, column + across] = " "
                if grid[there] == "%":
                    grid[there] = " "
                    trail.append(there)
                    break
        else:
            trail.pop()
    cells = rng.permutation(np.argwhere(grid == " "))
    symbols = "P" + "G" * ghosts + "o" * capsules + "." * (len(cells) if food is None else food)
    for cell, symbol in zip(cells, symbols, strict=False):
        grid[tuple(cell)] = symbol
    return Layout.parse("\n".join(map("".join, grid)), f"maze{seed}")
