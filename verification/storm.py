"""The one module that talks to Storm: sparse arrays in, values by state number out."""

import functools
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from gym_pacman_hitl.errors import PacmanError, TooLargeError, require
from gym_pacman_hitl.game.state import Bools, Floats, Ints
from gym_pacman_hitl.results import Interval

PRECISION = 1e-10  # relative, of Storm's sound iterations
_COMPONENT_PRECISION = 1e-7
_WIDEST = 1e-6
_QUICK_SWEEPS, _MOST_SWEEPS = 300, 5_000
_ROUNDING = 1e-12  # relative allowance for floating point, which Storm's bounds leave out


@functools.cache
def stormpy() -> Any:
    module = require("stormpy", "model checking", "pip install stormpy (Linux and macOS only)")
    module.developer.set_log_level(module.developer.LogLevel.OFF)  # it logs to stdout
    return module


class StormModel:
    """A Markov chain that starts in state 0, or an MDP if `first_choices` is given.

    `labels` mark states. `rewards` and `choice_labels` have an entry for each row of `matrix`.
    """

    def __init__(
        self,
        matrix: sparse.csr_array,
        labels: Mapping[str, Bools],
        rewards: Mapping[str, Floats] | None = None,
        first_choices: Ints | None = None,
        choice_labels: Mapping[str, Bools] | None = None,
    ) -> None:
        storm = stormpy()
        choices, states = matrix.shape
        # Storm takes any matrix at its word, and answers wrongly for one that is not stochastic.
        if not (matrix.has_canonical_format and np.abs(matrix.sum(axis=1) - 1).max() < 1e-9):
            raise RuntimeError("the rows of a model must be distributions over distinct states")
        groups = [] if first_choices is None else first_choices.data
        builder = storm.datastructures.SparseMatrixBuilder[float](
            rows=choices,
            columns=states,
            entries=matrix.nnz,
            has_custom_row_grouping=len(groups) > 0,
            row_groups=len(groups),
        )
        rows = np.repeat(np.arange(choices), np.diff(matrix.indptr))
        builder.add_next_values(rows.data, matrix.indices.data, matrix.data.data, groups)

        labelling = storm.models.StateLabeling(states)
        for name, marked in {"init": np.arange(states) == 0, **labels}.items():
            labelling.add_label(name)
            labelling.set_states(name, _bits(marked))
        reward_models = {
            name: storm.models.SparseRewardModel[float](None, values.data)
            for name, values in (rewards or {}).items()
        }
        components = storm.models.SparseModelComponents[float](
            builder.build(), labelling, reward_models
        )
        if choice_labels:
            named = storm.models.ChoiceLabeling(choices)
            for name, marked in choice_labels.items():
                named.add_label(name)
                named.set_choices(name, _bits(marked))
            components.choice_labeling = named
        kind = storm.models.SparseDtmc if first_choices is None else storm.models.SparseMdp
        self.model = kind[float](components)

    def at_start(self, formula: str) -> Interval:
        """Tight, sound bounds on a numeric property."""
        answer = self._settled(formula)
        assert isinstance(answer, Interval)
        return answer

    def answer(self, formula: str) -> Interval | bool:
        """A user's own property, numeric or true-or-false."""
        try:
            return self._settled(formula)
        except (RuntimeError, stormpy().exceptions.StormError) as error:
            reason = " ".join(str(error).split()).partition(".Note that")[0]
            raise PacmanError(f"Storm cannot check {formula!r}: {reason}") from None

    def everywhere(self, formula: str) -> Floats:
        """A numeric property's value in each state."""
        return np.array(self._check(formula, _environment(), only_start=False).get_value_vector())

    def export(self, path: Path) -> None:
        """Write a `.drn` or `.umb` file."""
        write = stormpy().io.export_to_drn if path.suffix == ".drn" else stormpy().io.export_to_umb
        write(self.model, path)

    def _settled(self, formula: str) -> Interval | bool:
        """Sweeping the whole model is quickest when games are short. When they are long, solve one
        strongly connected component at a time, which loses its bounds at the highest precision."""
        whole = self._check(formula, _environment(iterations=_QUICK_SWEEPS), only_start=True)
        if not whole.is_quantitative():  # it has no bounds to show that it converged
            return bool(self._check(formula, _environment(), only_start=True)[0])
        if _is_bounded(whole) and _is_tight(_bounds(whole)):
            return _bounds(whole)
        parts = self._check(formula, _environment(True, _MOST_SWEEPS), only_start=True)
        if _is_bounded(parts) and _is_tight(_bounds(parts)):
            return _bounds(parts)
        # A solver that gave up leaves no bounds either, but Storm has none at all for some of
        # users' properties. Those count once two different solvers agree.
        ends = *_bounds(whole), *_bounds(parts)
        if not _is_bounded(whole) and _is_tight(hull := Interval(min(ends), max(ends))):
            return hull
        raise TooLargeError("some games last too long for Storm to settle this: set a horizon")

    def _check(self, formula: str, environment: Any, only_start: bool) -> Any:
        parsed = stormpy().parse_property(formula)
        return stormpy().model_checking(
            self.model, parsed, only_initial_states=only_start, environment=environment
        )


def _environment(by_component: bool = False, iterations: int | None = None) -> Any:
    names = stormpy().environments
    environment = names.sound()
    solver = environment.solver()
    # Optimistic iteration is a little quicker, but ignores its limit on a nearly closed loop.
    solver.native().method = names.NativeLinearEquationSolverMethod.SOUND_VALUE_ITERATION
    if not by_component:
        solver.set_linear_equation_solver_type(names.EquationSolverType.NATIVE)
        solver.min_max().method = names.MinMaxMethod.OPTIMISTIC_VALUE_ITERATION
    for part in (solver.native(), solver.min_max()):
        part.precision = stormpy().Rational(_COMPONENT_PRECISION if by_component else PRECISION)
        if iterations is not None:
            part.maximal_number_of_iterations = iterations
    return environment


def _bits(marked: Bools) -> Any:
    return stormpy().datastructures.BitVector(len(marked), np.flatnonzero(marked).data)


def _is_bounded(result: Any) -> bool:
    return bool(result[0].has_lower and result[0].has_upper)


def _is_tight(bounds: Interval) -> bool:
    low, high = bounds
    return low == high or (math.isfinite(low) and high - low <= _WIDEST * max(abs(low), 1))


def _bounds(result: Any) -> Interval:
    bounded = result[0]
    low = float(bounded.lower if bounded.has_lower else bounded.value)
    high = float(bounded.upper if bounded.has_upper else bounded.value)
    if low == high and (low in (0, 1) or np.isinf(low)):
        return Interval(low, high)  # found by graph analysis
    return Interval(low - abs(low) * _ROUNDING, high + abs(high) * _ROUNDING)
