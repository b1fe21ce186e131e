import datetime
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar, final

from ._errors import Error
from ._records import Message, Row, Statement, Update

__all__ = ["VERSION", "Batches", "Engine", "Origin", "Subscription", "run"]

_Time: TypeAlias = int | str | datetime.date
_Rules: TypeAlias = str | os.PathLike[str]
_Parameters: TypeAlias = Sequence[object] | Mapping[str, object]
_Function = TypeVar("_Function", bound=Callable[..., object])

VERSION: str

@final
class Engine:
    """Runs rules over events that are sent one at a time. Its clock moves only when it is told to.

    A time is an int of epoch milliseconds, a datetime, or a date's text.

    Args:
        start: The clock's first reading; 0 by default.
        time_zone: The zone of dates that name none, and of the rules' calendar; UTC by default.
        causes: Makes every row know the events behind it. The first event sent has the id 1.
        explain: The id of an event to follow, for `why_not`.
        on_message: Takes all that monitors send, emit, log and print.
        on_failure: Takes each `RuleError`, and the `EventError` of a failed check, which are raised otherwise.
        timeout: The seconds that a thread waits for its turn before it gets a `BusyError`.
        feedback_limit: How often statements may feed themselves for one event or instant.
        step_limit: The steps that a monitor may take in one run.
        memory_limit: The bytes that an instance of a monitor may hold.
        random_seed: For the random numbers of monitors.
    """

    def __new__(
        cls,
        *,
        start: _Time | None = None,
        time_zone: str | None = None,
        causes: bool = False,
        explain: int | None = None,
        on_message: Callable[[Message], object] | None = None,
        on_failure: Callable[[Error], object] | None = None,
        timeout: float = 30.0,
        feedback_limit: int | None = None,
        step_limit: int | None = None,
        memory_limit: int | None = None,
        random_seed: int = 0,
    ) -> Engine: ...
    def register(self, function: _Function, name: str | None = None) -> _Function:
        """Lets rules that are deployed afterwards call a pure function, whose annotations give its types."""

    def deploy(self, rules: _Rules, name: str | None = None, *, parameters: _Parameters | None = None) -> str:
        """Starts all of a module's statements or none, and returns its name. `rules` is their text or a path."""

    def replace(self, rules: _Rules, name: str, *, discard: bool = False) -> None:
        """Deploys rules in place of the module of that name, and keeps the state of the parts that have not changed."""

    def undeploy(self, name: str) -> None:
        """Stops a module's statements, and drops their state and subscribers."""

    def statements(self) -> list[Statement]:
        """Every statement, in order of deployment."""

    def subscribe(
        self, statement: str, subscriber: Callable[[Update], object], *, module: str | None = None, mirror: bool = False
    ) -> Subscription:
        """Calls `subscriber` with each `Update` of a statement. With `mirror`, the first has its present rows."""

    def unsubscribe(self, subscription: Subscription) -> None:
        """The subscriber is not called again, even with rows that are on their way."""

    def send(self, event_type: str, event: object, time: _Time | None = None, *, channel: str = "") -> None:
        """Processes an event and all that it causes. With a `time`, the clock moves there first."""

    def apply(self, changes: Iterable[tuple[str, object]]) -> None:
        """Makes all of the changes of views, or none. Each is a view's name and a row with its `$op`."""

    def advance_to(self, time: _Time) -> None:
        """Moves the clock. Each timer on the way fires at its own instant."""

    @property
    def now(self) -> int:
        """The clock's reading, in epoch milliseconds."""

    @property
    def next_timer(self) -> int | None:
        """When the next timer is due."""

    def rows(self, statement: str, *, module: str | None = None) -> list[Row]:
        """A statement's present result."""

    def query(self, text: str, parameters: _Parameters | None = None) -> list[Row]:
        """Runs a select, insert, update or delete once, on named windows, tables and views."""

    def why_not(self, statement: str | None = None, *, module: str | None = None) -> str | None:
        """What each rule has done with the event that `explain` names; `None` until that has come."""

    def snapshot(self) -> bytes:
        """The rules, their state and the clock."""

    def restore(self, snapshot: bytes) -> None:
        """Replaces the rules, their state and the clock. Register functions first, and subscribe afterwards."""

@final
class Subscription:
    """What `Engine.unsubscribe` takes."""

@final
class Origin:
    def causes(self) -> tuple[list[int], int]: ...
    def explain(self, widest: int) -> str: ...

@final
class Batches:
    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...

def run(
    modules: Sequence[tuple[str, str]], frames: Sequence[tuple[str | None, object]], keywords: Mapping[str, object]
) -> tuple[list[tuple[str, Batches]], list[Message], list[Error]]: ...
