"""A Guppy function that runs a table of native operations, one row after another.

Row i has its operation and two operands in codes[3i : 3i + 3], and two angles, in half-turns, in
angles[2i : 2i + 2]. A loop over a table builds far faster than a statement for each gate, and a failed
check can jump back to the row at which its subtree starts.
"""

# Guppy has its own type checker.
# mypy: ignore-errors

from guppylang import guppy
from guppylang.std.angles import angle
from guppylang.std.builtins import array, comptime, nat, output
from guppylang.std.option import nothing, some
from guppylang.std.qsystem.helios import measure, phased_x, qfree, rz, zz_phase
from guppylang.std.quantum import qubit

# The operations, with their operands a and b.
PREPARE = 0  # put a fresh qubit in slot a
PHASED_X = 1  # on slot a
ZZ_PHASE = 2  # on slots a and b
RZ = 3  # on slot a, unless b names a bit that is 0
MEASURE = 4  # slot a into bit b
CHECK = 5  # measure slot a, and on 1 go back to row b; if no retry is left, the shot has failed
JUMP = 6  # to row b
STOP = 7


@guppy
def run[C: nat, A: nat, B: nat](
    codes: array[int, C],
    angles: array[float, A],
    bits: array[bool, B],
    n_slots: nat @ comptime,
    row: int,
    max_retries: int,
) -> None:
    """Run one shot from `row` on. It reports `failed`, and the number of `retries` that it took."""
    slots = array(nothing[qubit]() for _ in range(n_slots))
    retries, failed = 0, False
    while codes[3 * row] != comptime(STOP) and not failed:
        operation, a, b = codes[3 * row], codes[3 * row + 1], codes[3 * row + 2]
        turn, axis = angle(angles[2 * row]), angle(angles[2 * row + 1])
        row += 1
        if operation == comptime(JUMP):
            row = b
        elif operation == comptime(PREPARE):
            if slots[a].is_some():
                qfree(slots[a].take().unwrap())
            slots[a].swap(some(qubit())).unwrap_nothing()
        elif operation == comptime(MEASURE):
            bits[b] = measure(slots[a].take().unwrap()).read()
        elif operation == comptime(CHECK):
            if measure(slots[a].take().unwrap()).read():
                failed = retries == max_retries
                retries += int(not failed)
                row = b
        else:
            first = slots[a].take().unwrap()
            if operation == comptime(PHASED_X):
                phased_x(first, turn, axis)
            elif operation == comptime(ZZ_PHASE):
                second = slots[b].take().unwrap()
                zz_phase(first, second, turn)
                slots[b].swap(some(second)).unwrap_nothing()
            elif b < 0 or bits[b]:
                rz(first, turn)
            slots[a].swap(some(first)).unwrap_nothing()
    for slot in slots:
        if slot.is_some():
            qfree(slot.unwrap())
        else:
            slot.unwrap_nothing()
    output("failed", failed)
    output("retries", retries)
