"""Exceptions and warnings. Every attribute has a default, so that an exception can be pickled."""

import os
import sys
import traceback
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from types import FrameType


@dataclass(frozen=True, slots=True)
class Diagnostic:
    """One mistake in rules. Lines and columns count from 1."""

    module: str
    line: int
    column: int
    code: str
    message: str
    help: str | None


class Error(Exception):
    """Whatever Ensue refuses or reports."""

    __module__ = "ensue"


class CompileError(Error):
    """The rules or the query have mistakes. The message shows each with its line."""

    __module__ = "ensue"

    def __init__(self, message: str, diagnostics: Sequence[Diagnostic] = ()) -> None:
        super().__init__(message)
        self.diagnostics = list(diagnostics)


class EventError(Error, ValueError):
    """An event does not fit its type or fails a check, or a frame cannot be read.

    A rejected event has an `id`, and one from a frame has its row as JSON in `text`.
    """

    __module__ = "ensue"

    def __init__(self, message: str, id: int | None = None, text: str = "") -> None:
        super().__init__(message)
        self.id, self.text = id, text


class RuleError(Error):
    """A rule failed `count` times, first at `time`. The other rules went on, and so does this one unless `stopped`.

    If a Python function raised an exception, that is the `__cause__`.
    """

    __module__ = "ensue"

    def __init__(
        self, message: str, module: str = "", statement: str = "", time: int = 0, count: int = 1, stopped: bool = False
    ) -> None:
        super().__init__(message)
        self.module, self.statement, self.time, self.count, self.stopped = module, statement, time, count, stopped


class NotFoundError(Error, LookupError):
    """No module, statement or event type has that name."""

    __module__ = "ensue"


class BusyError(Error):
    """Other threads kept the engine for too long, or a function in one of its rules called it."""

    __module__ = "ensue"


class RuleWarning(UserWarning):
    """The rules compile, but may not mean what was meant."""

    __module__ = "ensue"


def warn(text: str) -> None:
    """Warns at the line that called the package."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and os.path.dirname(frame.f_code.co_filename) == os.path.dirname(__file__):
        level, frame = level + 1, frame.f_back
    warnings.warn(text, RuleWarning, stacklevel=level)


def note_others(first: BaseException, others: Sequence[BaseException], unlisted: int) -> None:
    """Only one exception can be raised, so it tells of the others."""
    for other in others:
        if other is not first:
            first.add_note("Also in this call:\n" + "".join(traceback.format_exception(other)).rstrip())
    if unlisted:
        first.add_note(f"And {unlisted} more.")
