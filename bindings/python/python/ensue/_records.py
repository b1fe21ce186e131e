"""What an engine puts out."""

import logging
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ._errors import Error

if TYPE_CHECKING:
    from ._native import Origin

LOGGER = logging.getLogger("ensue")

_LEVELS = {
    "CRIT": logging.CRITICAL,
    "FATAL": logging.CRITICAL,
    "ERROR": logging.ERROR,
    "WARN": logging.WARNING,
    "INFO": logging.INFO,
    "DEBUG": logging.DEBUG,
    "TRACE": logging.DEBUG,
}


class Row(dict[str, Any]):
    """A dict of columns, which knows the events behind it if the engine tracks causes."""

    __slots__ = ("_origin",)
    _origin: "Origin"

    @property
    def causes(self) -> list[int]:
        """The ids of the events that it derives from. Of very many, these are the latest."""
        return self._traced().causes()[0]

    @property
    def cause_count(self) -> int:
        """How many causes it has, including those that `causes` leaves out."""
        return self._traced().causes()[1]

    def explain(self, widest: int = 10) -> str:
        """The tree from the row down to its events, with at most `widest` branches at each step."""
        return self._traced().explain(widest)

    def _traced(self) -> "Origin":
        if not hasattr(self, "_origin"):
            raise Error("the row's causes are not known; make the engine with causes=True")
        return self._origin

    def __getstate__(self) -> None:
        """A copy has only the columns."""


@dataclass(slots=True)
class Update:
    """One step of a statement's output."""

    statement: str
    time: int
    inserted: list[Row]
    removed: list[Row]
    changes: list[tuple[str, Row]] | None
    """Of a view: "insert", "update" or "delete" and the row, for each key."""


@dataclass(slots=True)
class Message:
    """What a monitor has put out: an `event` or a `text` on a `channel`, or with no channel a line for the log."""

    time: int
    monitor: str
    channel: str | None
    event_type: str | None
    event: Row | None
    text: str | None
    level: str | None
    """Of `log`: CRIT, FATAL, ERROR, WARN, INFO, DEBUG or TRACE. `print` has none."""


@dataclass(frozen=True, slots=True)
class Statement:
    """A deployed statement or monitor. One that is not `named` has a name made from its place."""

    module: str
    name: str
    named: bool
    columns: dict[str, str]
    """The type of each, as a schema spells it."""


def log(message: Message) -> None:
    """Takes monitors' messages unless `on_message` does."""
    if message.level is not None:
        LOGGER.log(_LEVELS[message.level], "%s: %s", message.monitor, message.text)
    elif message.channel is None:
        print(message.text)
