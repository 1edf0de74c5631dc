"""Sets of items as rows of bits, which keeps a block's eligibility small enough for the processor's cache."""

import numpy as np

from stopwise._kernels import Bits, Ints, Mask, inline


def empty(rows: int, items: int) -> Bits:
    return np.zeros((rows, (items + 63) // 64), np.uint64)


def packed(members: Mask) -> Bits:
    """Sets from a row of booleans each."""
    sets = empty(*members.shape)
    sets.view(np.uint8)[:, : (members.shape[1] + 7) // 8] = np.packbits(members, axis=1, bitorder="little")
    return sets


def unpacked(sets: Bits, items: int) -> Mask:
    return np.unpackbits(sets.view(np.uint8), axis=-1, count=items, bitorder="little").view(np.bool_)


def of(members: Ints, items: int) -> Bits:
    """One set, as a single row."""
    return packed(np.isin(np.arange(items), members)[None])


def holds(sets: Bits, rows: Ints, item: int) -> Mask:
    return np.asarray(sets[rows, item >> 6] >> np.uint64(item & 63) & np.uint64(1), dtype=np.bool_)


def common(sets: Bits, others: Bits) -> Ints:
    """How many items each of `sets` shares with each of `others`."""
    return np.asarray(np.bitwise_count(sets[:, None] & others).sum(axis=2, dtype=np.int64))


@inline
def add(itemset: Bits, item: int) -> None:
    itemset[item >> 6] |= np.uint64(1) << np.uint64(item & 63)


@inline
def in_either(first: Bits, second: Bits, item: int) -> bool:
    word = np.uint64(item) >> np.uint64(6)
    return bool(((first[word] | second[word]) >> np.uint64(item & 63)) & np.uint64(1))
