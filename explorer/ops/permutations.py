"""Orders of axes, as Transpose takes them."""

from explorer.errors import Decline

Permutation = tuple[int, ...]


def composed(first: Permutation, second: Permutation) -> Permutation:
    if len(first) != len(second):
        raise Decline(f"The permutations {list(first)} and {list(second)} are for different ranks.")
    return tuple(first[axis] for axis in second)


def inverse(order: Permutation) -> Permutation:
    return tuple(order.index(axis) for axis in range(len(order)))


def is_identity(order: Permutation) -> bool:
    return order == tuple(range(len(order)))
