"""What a ladder shows: every level against every other, the observer, and the adaptive player."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from gym_pacman_hitl import ROUND_LIMIT
from gym_pacman_hitl.agents.observer import AdaptivePlayer, LevelObserver
from gym_pacman_hitl.agents.runs import record_games
from gym_pacman_hitl.envs.setting import Setting
from gym_pacman_hitl.errors import MissingDependencyError, TooLargeError, whole_number
from gym_pacman_hitl.experiments.evaluation import Evaluation, evaluate
from gym_pacman_hitl.experiments.ladder import Ladder
from gym_pacman_hitl.game.state import WON, Floats
from gym_pacman_hitl.progress import task
from gym_pacman_hitl.recordings.recording import Recording
from gym_pacman_hitl.results import CONFIDENCE, Interval, Result, share_interval
from gym_pacman_hitl.verification.verifier import Verifier, is_small

OBSERVED_ROUNDS = 30
_OBSERVED_GAMES = 600
_CONFIDENCE_BANDS = (0.0, 0.6, 0.9, 0.99, 1.01)

Grid = dict[int, dict[int, Evaluation]]  # by Pac-Man's level, then the ghosts'


@dataclass(frozen=True)
class Gain:
    """Pac-Man's win rate when a level meets the one below, and when its predecessor does."""

    level: int
    win_rate: float
    win_rate_interval: Interval
    predecessor: float
    predecessor_interval: Interval
    improved: bool  # beyond both intervals; otherwise the ladder has converged here


@dataclass(frozen=True)
class BestResponse:
    """Storm's win probabilities against what a Pac-Man level was trained to answer."""

    level: int
    win: float
    best: float  # of any policy; against a mix, of one that is told the level, so an upper bound


@dataclass(frozen=True)
class Band:
    """Games in which the observer was about equally sure."""

    games: int
    confidence: float  # its mean
    accuracy: float
    accuracy_interval: Interval


@dataclass(frozen=True)
class Watch:
    """One side is watched at a level drawn at random, and the other adapts to it."""

    side: str
    games: int
    distinct_games: int  # in which its policy differed from every other level's somewhere
    accuracy: float | None  # in those, after OBSERVED_ROUNDS
    accuracy_interval: Interval | None
    calibration: list[Band]  # over all games, each at one of those rounds drawn at random
    adaptive_win_rate: float  # Pac-Man's, as is the next
    adaptive_win_rate_interval: Interval
    best_fixed_level: int
    fixed_win_rate: float
    fixed_win_rate_interval: Interval


@dataclass(frozen=True)
class CrossPlay(Result):
    pacman_win_rate: dict[int, dict[int, float]]
    pacman_win_rate_interval: dict[int, dict[int, Interval]]
    pacman_death_rate: dict[int, dict[int, float]]
    pacman_death_rate_interval: dict[int, dict[int, Interval]]
    gains: list[Gain]
    best_responses: list[BestResponse]  # where Storm can solve the maze
    watches: list[Watch]


def cross_play(ladder: Ladder, games: int = 300, seed: int = 0) -> CrossPlay:
    """All on games that no level was trained or chosen on."""
    games = whole_number("games", games, 1)
    grid: Grid = {level: {} for level in ladder.pacman}
    with task("Cross-play", len(ladder.pacman) * len(ladder.ghosts)) as advance:
        for level, pacman in ladder.pacman.items():
            for other, ghosts in ladder.ghosts.items():
                grid[level][other] = evaluate(pacman, ladder.game.against(ghosts), games, seed)
                advance(1)
    columns = ("win_rate", "win_rate_interval", "death_rate", "death_rate_interval")
    wins, *others = (
        {k: {j: getattr(runs, column) for j, runs in row.items()} for k, row in grid.items()}
        for column in columns
    )
    context = ladder.game.describe() | vars(ladder.settings) | {"ghosts": "by level"}
    context |= {
        "levels": ladder.top,
        "games": games,
        "round_limit": ROUND_LIMIT,
        "confidence": CONFIDENCE,
    }
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(4,)))
    sides = ("ghosts", "pacman") if ladder.top > 1 else ()
    return CrossPlay(
        context,
        wins,
        others[0],
        others[1],
        others[2],
        [_gain(level, grid) for level in range(1, ladder.top + 1)],
        _best_responses(ladder),
        [_watch(ladder, side, wins, games, rng) for side in sides],
    )


def _gain(level: int, grid: Grid) -> Gain:
    below, earlier = level - 1, max(level - 2, 0)
    if level % 2:
        own, before = grid[level][below], grid[earlier][below]
        improved = own.win_rate_interval.low > before.win_rate_interval.high
    else:
        own, before = grid[below][level], grid[below][earlier]
        improved = own.win_rate_interval.high < before.win_rate_interval.low
    rates = own.win_rate, own.win_rate_interval, before.win_rate, before.win_rate_interval
    return Gain(level, *rates, improved)


def _best_responses(ladder: Ladder) -> list[BestResponse]:
    """A mix is drawn once a game, so its value is the weighted sum of its levels'."""
    responses: list[BestResponse] = []
    verifiers = {
        own: Verifier(ladder.game.against(ghosts)) for own, ghosts in ladder.ghosts.items()
    }
    best: dict[int, float] = {}
    with contextlib.suppress(TooLargeError, MissingDependencyError):
        for level in range(1, ladder.top + 1, 2) if is_small(ladder.game) else ():
            best[level - 1] = verifiers[level - 1].optimum(ROUND_LIMIT).win.middle
            mix, policy = ladder.opponents(level).items(), ladder.pacman[level]
            win = sum(
                share * verifiers[other].check(policy, ROUND_LIMIT, method="exact").win.middle
                for other, share in mix
            )
            responses.append(BestResponse(level, win, sum(share * best[j] for j, share in mix)))
    return responses


def _watch(
    ladder: Ladder,
    side: str,
    wins: Mapping[int, Mapping[int, float]],
    games: int,
    rng: np.random.Generator,
) -> Watch:
    is_ghosts = side == "ghosts"
    watched, own = (ladder.ghosts, ladder.pacman) if is_ghosts else (ladder.pacman, ladder.ghosts)
    observer = LevelObserver(watched)
    losses = {other: {level: -wins[level][other] for level in wins} for other in ladder.ghosts}
    payoffs = wins if is_ghosts else losses
    fixed = max(own, key=lambda level: sum(payoffs[level].values()))

    def pair(mine: int, theirs: int) -> tuple[object, Setting]:
        pacman, ghosts = (mine, theirs) if is_ghosts else (theirs, mine)
        return ladder.pacman[pacman], Setting(ladder.game.against(ladder.ghosts[ghosts]))

    beliefs, truths, distinct = [], [], []
    for index, level in enumerate(watched):
        policy, setting = pair(fixed, level)
        short = Setting(setting.game, round_limit=OBSERVED_ROUNDS)
        for game in record_games(
            policy, short, min(2 * games, _OBSERVED_GAMES) // len(watched) + 1, rng
        ):
            rounds = game.rows[:-1], game.actions, game.ghost_actions
            evidence = observer.likelihoods(game.game, *rounds).cumsum(axis=0)
            # Drawing among the game's own rounds would favour levels whose games are short.
            moment = min(int(rng.integers(OBSERVED_ROUNDS)), len(evidence) - 1)
            beliefs.append(observer.beliefs(evidence[[moment, -1]]))
            truths.append(index)
            distinct.append(_differs(observer, game, index))
    early, final = np.swapaxes(beliefs, 0, 1)
    hits, count = int((final.argmax(axis=1) == truths)[distinct].sum()), sum(distinct)

    opponents = rng.choice(list(watched), games)
    with task("The adaptive player"):
        outcomes = AdaptivePlayer(own, observer, payoffs, rng).play(ladder.game, opponents)
    adaptive = int((outcomes == WON).sum())
    levels, counts = np.unique(opponents, return_counts=True)
    steady = sum(
        round(n * evaluate(*pair(fixed, level), n, rng).win_rate)
        for level, n in zip(levels.tolist(), counts.tolist(), strict=True)
    )
    return Watch(
        side,
        len(truths),
        count,
        hits / count if count else None,
        share_interval(hits, count) if count else None,
        _calibration(early, truths),
        adaptive / games,
        share_interval(adaptive, games),
        fixed,
        steady / games,
        share_interval(steady, games),
    )


def _differs(observer: LevelObserver, game: Recording, index: int) -> bool:
    _, states, _ = observer.turns(game.game, game.rows[:-1], game.actions, game.ghost_actions)
    odds = [observer.side.odds(game.game, states, own) for own in range(len(observer.side.levels))]
    return sum(np.allclose(other, odds[index]) for other in odds) == 1


def _calibration(beliefs: Floats, truths: list[int]) -> list[Band]:
    confidence, right = beliefs.max(axis=1), beliefs.argmax(axis=1) == truths
    bands = np.digitize(confidence, _CONFIDENCE_BANDS)
    return [
        Band(
            int(chosen.sum()),
            float(confidence[chosen].mean()),
            float(right[chosen].mean()),
            share_interval(int(right[chosen].sum()), int(chosen.sum())),
        )
        for chosen in (bands == band for band in np.unique(bands))
    ]
