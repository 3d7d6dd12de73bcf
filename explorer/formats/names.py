"""Files may repeat or omit names; a graph may not."""

from collections import Counter
from collections.abc import Iterable


class UniqueNames:
    """Hands out each name once. A repeat gets a number, and never takes one of the `reserved` names."""

    def __init__(self, reserved: Iterable[str] = ()) -> None:
        self._reserved = set(reserved)
        self._given: set[str] = set()
        self._repeats: Counter[str] = Counter()

    def claim(self, name: str) -> str:
        if name in self._given:
            return self.numbered(name)
        self._given.add(name)
        return name

    def numbered(self, stem: str) -> str:
        while True:
            self._repeats[stem] += 1
            name = f"{stem}_{self._repeats[stem]}"
            if name not in self._given and name not in self._reserved:
                self._given.add(name)
                return name
