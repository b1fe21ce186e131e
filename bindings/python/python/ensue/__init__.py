"""Ensue watches streams of events and reports the situations that rules describe.

`run` takes whole frames of events. An `Engine` takes them one at a time.
"""

from ._errors import BusyError, CompileError, Diagnostic, Error, EventError, NotFoundError, RuleError, RuleWarning
from ._frames import run
from ._native import VERSION, Engine, Subscription
from ._records import Message, Row, Statement, Update

__version__ = VERSION

__all__ = [
    "BusyError",
    "CompileError",
    "Diagnostic",
    "Engine",
    "Error",
    "EventError",
    "Message",
    "NotFoundError",
    "Row",
    "RuleError",
    "RuleWarning",
    "Statement",
    "Subscription",
    "Update",
    "run",
]
