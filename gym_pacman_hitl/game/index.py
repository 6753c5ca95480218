"""A hash table that numbers rows of int16, for states and for keys."""

import numpy as np
from numpy.typing import NDArray

from gym_pacman_hitl.game.compiling import inlined_kernel, kernel
from gym_pacman_hitl.game.rules import copy_row
from gym_pacman_hitl.game.state import Ints, Row, Rows

Slots = NDArray[np.int32]  # a power of two of them, each a row's number or MISSING
MISSING = -1


class RowIndex:
    """Gives each distinct row a number, in order of first appearance."""

    def __init__(self, width: int) -> None:
        self.count = 0
        self.storage: Rows = np.empty((8, width), np.int16)
        self.slots: Slots = np.full(16, MISSING, np.int32)

    def __len__(self) -> int:
        return self.count

    @property
    def rows(self) -> Rows:
        return self.storage[: self.count]

    def add(self, rows: Rows) -> Ints:
        """The number of each row, entering those that are new."""
        self.reserve(len(rows))
        numbers = np.empty(len(rows), np.int64)
        self.count = _add_rows(self.storage, self.slots, self.count, self._fitting(rows), numbers)
        return numbers

    def find(self, rows: Rows) -> Ints:
        """The number of each row, or MISSING."""
        numbers = np.empty(len(rows), np.int64)
        _find_rows(self.storage, self.slots, self._fitting(rows), numbers)
        return numbers

    def reserve(self, extra: int) -> None:
        """Make room, so that compiled code can enter `extra` more rows."""
        if self.count + extra > len(self.storage):
            rows = self.rows
            capacity = 1 << (self.count + extra).bit_length()
            self.storage = np.empty((capacity, rows.shape[1]), np.int16)
            self.slots = np.full(2 * capacity, MISSING, np.int32)
            _add_rows(self.storage, self.slots, 0, rows, np.empty(len(rows), np.int64))

    def _fitting(self, rows: Rows) -> Rows:
        if rows.shape[1:] != self.storage.shape[1:]:
            raise ValueError(f"rows of shape {rows.shape} in an index of {self.storage.shape}")
        return np.ascontiguousarray(rows, np.int16)


def distinct_rows(rows: Rows) -> tuple[Rows, Ints]:
    """The distinct rows, and where each of `rows` is among them."""
    index = RowIndex(rows.shape[1])
    numbers = index.add(rows)
    return index.rows, numbers


@inlined_kernel
def hash_row(row: Row) -> int:
    mixed = np.uint64(0)
    for word in range(len(row)):
        mixed = (mixed + np.uint64(np.uint16(row[word]))) * np.uint64(0x9E3779B97F4A7C15)
    return int(np.int64((mixed ^ mixed >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9) >> 32))


@inlined_kernel
def same_row(left: Row, right: Row) -> bool:
    word = 0
    while word < len(left) and left[word] == right[word]:
        word += 1
    return word == len(left)


@inlined_kernel
def find_slot(storage: Rows, slots: Slots, row: Row) -> int:
    """The slot that holds the row's number, or the free one where it belongs."""
    slot = hash_row(row) & (len(slots) - 1)
    while slots[slot] != MISSING and not same_row(storage[slots[slot]], row):
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@inlined_kernel
def enter_row(storage: Rows, slots: Slots, count: int, row: Row) -> int:
    """The row's number. That is `count` if the row is new, and then there must be room."""
    slot = find_slot(storage, slots, row)
    if slots[slot] == MISSING:
        slots[slot] = count
        copy_row(row, storage[count])
    return int(slots[slot])


@kernel
def _add_rows(storage: Rows, slots: Slots, count: int, rows: Rows, numbers: Ints) -> int:
    for index in range(len(rows)):
        numbers[index] = enter_row(storage, slots, count, rows[index])
        count += numbers[index] == count
    return count


@kernel
def _find_rows(storage: Rows, slots: Slots, rows: Rows, numbers: Ints) -> None:
    for index in range(len(rows)):
        numbers[index] = slots[find_slot(storage, slots, rows[index])]
