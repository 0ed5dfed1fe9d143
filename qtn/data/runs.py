"""The distinct runs of characters between spaces in many texts, found with NumPy."""

import itertools
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import pairwise, repeat

import numpy as np
from jaxtyping import Int, UInt64

_SPACE = ord(" ")
_BLOCK = 2**20  # Characters at a time, so that the working arrays stay in the processor's cache.
_MASKS = np.array([2 ** (8 * size) - 1 for size in range(9)], np.uint64)  # The first 0 to 8 bytes.
_PACKED = 15  # Two 64-bit numbers hold this many bytes and their count.
_MIXERS = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xC2B2AE3D27D4EB4F)  # Odd, with well-spread bits.


def number_runs(texts: Sequence[str]) -> tuple[list[str], Int[np.ndarray, " runs"], Int[np.ndarray, " rows"]]:
    """What `text.split(" ")` gives for all texts, without making a string for each piece.

    Returns the distinct runs in order of first use, each run's number among them, and each text's count.

    >>> number_runs(["to be", "to go to"])
    (['to', 'be', 'go'], array([0, 1, 0, 2, 0], dtype=int32), array([2, 3]))
    """
    spelled: list[bytes] = []
    numbers, counts, seen = [np.empty(0, np.int32)], [np.empty(0, int)], 0
    blocks = np.fromiter(map(len, texts), int, len(texts)).cumsum() // _BLOCK
    edges = [*np.flatnonzero(np.diff(blocks, prepend=-1)).tolist(), len(texts)]
    for start, stop in pairwise(edges):
        rows = list(map(str.encode, texts[start:stop], repeat("utf-8"), repeat("surrogatepass")))
        distinct, number, count = _distinct_runs(rows)
        spelled.append(distinct)
        numbers.append(number + seen)
        counts.append(count)
        seen += distinct.count(b" ") + 1
    uses = np.concatenate(numbers)
    if len(spelled) > 1:  # Blocks share runs.
        distinct, number, _ = _distinct_runs(spelled)
        spelled, uses = [distinct], number.take(uses)
    runs = spelled[0].decode("utf-8", "surrogatepass").split(" ") if spelled else []
    return runs, uses, np.concatenate(counts)


def number_items[T: Hashable](stream: Iterable[T]) -> tuple[list[T], Int[np.ndarray, " items"]]:
    """The distinct items in order of first use, and each item's number among them."""
    known: dict[T, int] = defaultdict(itertools.count().__next__)
    numbers = np.fromiter(map(known.__getitem__, stream), np.int32)
    return list(known), numbers


def spans(starts: Int[np.ndarray, " spans"], sizes: Int[np.ndarray, " spans"]) -> Int[np.ndarray, " total"]:
    """The indices `start, ..., start + size - 1` of each span, one span after another."""
    indices = np.repeat(starts - (sizes.cumsum() - sizes), sizes)
    indices += np.arange(len(indices))
    return indices


def _distinct_runs(rows: list[bytes]) -> tuple[bytes, Int[np.ndarray, " runs"], Int[np.ndarray, " rows"]]:
    """As `number_runs`, for one block of encoded texts. The distinct runs come joined by spaces."""
    data = np.frombuffer(b" ".join([*rows, bytes(16)]), np.uint8)  # The padding lets reads overshoot.
    ends = np.flatnonzero(data == _SPACE)
    starts = np.concatenate([[0], ends[:-1] + 1])
    sizes = ends - starts

    def spell(runs: Int[np.ndarray, " some"]) -> bytes:
        return data.take(spans(starts[runs], sizes[runs] + 1)[:-1]).tobytes()

    # A run becomes two numbers: its first eight bytes, and the rest with its size.
    eights = np.ndarray(len(data) - 7, "<u8", data, strides=(1,))  # The eight bytes from each position.
    head = eights[starts] & _MASKS.take(sizes, mode="clip")
    tail = sizes.astype(np.uint64)
    long = np.flatnonzero(sizes > 8)
    tail[long] |= (eights[starts[long] + 8] & _MASKS.take(sizes[long] - 8, mode="clip")) << 8
    if len(unpacked := long[sizes[long] > _PACKED]):
        head[unpacked], tail[unpacked] = number_items(spell(unpacked).split(b" "))[1], _PACKED + 1

    first = _first_equal(head, tail)
    new = np.flatnonzero(first == np.arange(len(first)))
    number = np.empty(len(first), np.int32)
    number[new] = np.arange(len(new))
    row_ends = (np.fromiter(map(len, rows), int, len(rows)) + 1).cumsum()
    return spell(new), number.take(first), np.diff(np.searchsorted(ends, row_ends), prepend=0)


def _first_equal(head: UInt64[np.ndarray, " n"], tail: UInt64[np.ndarray, " n"]) -> Int[np.ndarray, " n"]:
    """For each pair of numbers, the first equal pair, by hashing. Pairs that collide go round again."""
    bits = len(head).bit_length()
    slots = ((head + tail * _MIXERS[1]) * _MIXERS[0] >> 64 - bits).view(np.int64)
    table = np.full(2**bits, len(head), np.int32)
    np.minimum.at(table, slots, np.arange(len(head), dtype=np.int32))
    first = table.take(slots).astype(int)
    collided = np.flatnonzero((head.take(first) != head) | (tail.take(first) != tail))
    if len(collided):
        first[collided] = collided[_first_equal(head[collided] * _MIXERS[1], tail[collided])]
    return first
