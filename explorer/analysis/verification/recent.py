"""A store that lets go of what has lain longest in it."""

from collections import OrderedDict
from collections.abc import Hashable
from typing import Generic, TypeVar

Item = TypeVar("Item")


class Recent(Generic[Item]):
    """The items that were used last, up to a total size. One thread at a time may use it."""

    def __init__(self, budget: int) -> None:
        self._kept: OrderedDict[Hashable, tuple[Item, int]] = OrderedDict()
        self._room = budget

    def find(self, key: Hashable) -> Item | None:
        if key not in self._kept:
            return None
        self._kept.move_to_end(key)
        return self._kept[key][0]

    def keep(self, key: Hashable, item: Item, size: int = 1) -> None:
        if key in self._kept:
            self._room += self._kept.pop(key)[1]
        self._kept[key] = item, size
        self._room -= size
        while self._room < 0:
            self._room += self._kept.popitem(last=False)[1][1]
