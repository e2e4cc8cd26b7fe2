"""The calls of one scan, with their arguments, which later scans make again."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Stage:
    """Successive calls whose time is charged to one name."""

    name: str
    calls: list[Callable[[], object]]


@dataclass
class Sequence:
    """It cannot be repeated once memory that it uses has been outgrown."""

    counts: Counter[str] = field(default_factory=Counter)
    can_repeat: bool = False
    _marked: list[Stage] = field(default_factory=list)
    _unmarked: list[Callable[[], object]] = field(default_factory=list)

    @property
    def stages(self) -> list[Stage]:
        """All the calls, in order."""
        return [*self._marked, Stage("other", self._unmarked)] if self._unmarked else self._marked

    def add(self, kind: str, call: Callable[[], object]) -> None:
        """Append a call, and count it as of that kind."""
        self.counts[kind] += 1
        self._unmarked.append(call)

    def mark(self, name: str) -> None:
        """Charge the calls since the last mark to a stage."""
        if not self._marked or self._marked[-1].name != name:
            self._marked.append(Stage(name, []))
        self._marked[-1].calls.extend(self._unmarked)
        self._unmarked = []
