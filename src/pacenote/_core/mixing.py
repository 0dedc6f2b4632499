"""Which entry of a mix each iteration runs: a function of the seed and the iteration's number.

So workers need share nothing. The entries are split in two, and each half again. At a split, the
lighter half gets evenly spaced places in each short block of numbers, from a random offset. That
keeps its share in any stretch, and ties it to no pattern in the numbers, such as users in turn.
"""

import functools
import math
import random
from collections.abc import Callable, Sequence, Set
from fractions import Fraction

_64_BITS = 2**64 - 1
_PER_BLOCK = 3
"""The fewest places of the lighter half that a block has on average, if a period has several.
The roundings at a block's two ends then cannot leave it with fewer than none."""


class Picker:
    def __init__(self, weights: Sequence[float] = (1,), seed: int = 0) -> None:
        exact = [Fraction(str(weight)) for weight in weights]
        self._root = _tree(dict(enumerate(exact)), random.Random(f"mix/{seed}"))
        self.is_mix = len(weights) > 1

    def entry_of(self, number: int) -> int:
        """The position of the entry that the iteration runs."""
        node, index = self._root, number - 1
        while isinstance(node, _Split):
            before, is_light = node.locate(index)
            node, index = (node.light, before) if is_light else (node.heavy, index - before)
        return node

    def count(self, entries: Set[int], number: int) -> int:
        """How many of the iterations up to that one run one of these entries."""
        return _count(self._root, entries, number)

    def most(self, entries: Set[int], number: int) -> int:
        """The greatest ``count`` that any seed can give."""

        @functools.cache
        def most(node: _Node, among: int) -> int:
            if not isinstance(node, _Split):
                return among if node in entries else 0
            return max(
                most(node.light, light) + most(node.heavy, among - light)
                for light in node.possible_counts(among)
            )

        return most(self._root, number)


class Turns:
    """Numbers the iterations of some entries, leaving out those of the others."""

    def __init__(self, picker: Picker, planned: int | None) -> None:
        self._picker, self._planned = picker, planned
        self.entries: set[int] = set()
        self.of_iteration: Callable[[int], int] = (
            functools.partial(picker.count, self.entries) if picker.is_mix else int
        )
        """From the number of one of those iterations to its turn, from 1."""

    @property
    def planned(self) -> int | None:
        """The most that there will be with any seed, or None if that is not known."""
        return self._planned and self._picker.most(self.entries, self._planned)


class _Split:
    def __init__(self, light: "_Node", heavy: "_Node", share: Fraction, salt: int) -> None:
        self.light, self.heavy, self._salt = light, heavy, salt
        self.entries: frozenset[int] = _entries(light) | _entries(heavy)
        # Each period of numbers has exactly its share.
        self._places, self._period = share.numerator, share.denominator
        self._blocks = max(self._places // _PER_BLOCK, 1)
        self._latest = self._block_at(0)

    def locate(self, index: int) -> tuple[int, bool]:
        """How many places before this one are the lighter half's, and whether this one is."""
        start, length, before, places, offset = self._latest
        if not start <= index < start + length:
            start, length, before, places, offset = self._latest = self._block_at(index)
        within, rest = divmod((index - start) * places + offset, length)
        return before + within, rest + places >= length

    def possible_counts(self, index: int) -> range:
        """What ``locate`` may count before this place, however the roundings and offsets fall."""
        block, share = self._block_of(index), Fraction(self._places, self._period)
        start, end = self._start_of(block), self._start_of(block + 1)
        part = Fraction(index - start, end - start)
        least, most = (
            rounded(rounded(start * share) * (1 - part) + rounded(end * share) * part)
            for rounded in (math.floor, math.ceil)
        )
        return range(least, most + 1)

    def _block_of(self, index: int) -> int:
        return ((index + 1) * self._blocks - 1) // self._period

    def _start_of(self, block: int) -> int:
        return block * self._period // self._blocks

    def _block_at(self, index: int) -> tuple[int, int, int, int, int]:
        block = self._block_of(index)
        (start, before), (end, after) = self._edge(block), self._edge(block + 1)
        return start, end - start, before, after - before, self._below(end - start, 2 * block)

    def _edge(self, block: int) -> tuple[int, int]:
        """Where a block starts, and the lighter half's places before that, rounded by chance."""
        start = self._start_of(block)
        before, rest = divmod(start * self._places, self._period)
        return start, before + (rest and self._below(self._period, 2 * block + 1) < rest)

    def _below(self, limit: int, draw: int) -> int:
        return scrambled(self._salt, draw) * limit >> 64


_Node = _Split | int


def scrambled(seed: int, number: int) -> int:
    """64 random bits that depend on these two alone (SplitMix64)."""
    mixed = (seed + number * 0x9E3779B97F4A7C15) & _64_BITS
    mixed = ((mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9) & _64_BITS
    mixed = ((mixed ^ mixed >> 27) * 0x94D049BB133111EB) & _64_BITS
    return mixed ^ mixed >> 31


def _tree(weights: dict[int, Fraction], generator: random.Random) -> _Node:
    if len(weights) == 1:
        return next(iter(weights))
    items, middle = list(weights.items()), math.ceil(len(weights) / 2)
    halves = dict(items[:middle]), dict(items[middle:])
    light, heavy = sorted(halves, key=lambda half: sum(half.values()))
    share = Fraction(sum(light.values()), sum(weights.values()))
    salt = generator.getrandbits(64)
    return _Split(_tree(light, generator), _tree(heavy, generator), share, salt)


def _entries(node: _Node) -> frozenset[int]:
    return node.entries if isinstance(node, _Split) else frozenset([node])


def _count(node: _Node, entries: Set[int], among: int) -> int:
    if not isinstance(node, _Split):
        return among if node in entries else 0
    if node.entries.isdisjoint(entries):
        return 0
    if node.entries <= entries:
        return among
    light = node.locate(among)[0]
    return _count(node.light, entries, light) + _count(node.heavy, entries, among - light)
