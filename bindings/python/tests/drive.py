"""Speaks the protocol of `ensue drive` through the Python package, for the conformance cases."""

import json
import math
import sys
from decimal import Decimal

import ensue

# No double needs more digits than this to be told from its neighbours.
DOUBLE_DIGITS = 17


class Session:
    def __init__(self):
        self.engine = ensue.Engine(on_failure=lambda failure: print(failure, file=sys.stderr))
        self.out = {}

    def answer(self, command):
        self.out = {}
        try:
            reply = self.obey(command) or {}
        except ensue.Error as error:
            return {"error": str(error)}
        return reply | {"out": self.out}

    def obey(self, command):
        match command:
            case {"deploy": text}:
                module = self.engine.deploy(text, command.get("id"))
                for statement in self.engine.statements():
                    if statement.module == module and statement.named:
                        self.engine.subscribe(statement.name, self.keep, module=module)
            case {"undeploy": module}:
                self.engine.undeploy(module)
            case {"send": event_type}:
                self.engine.send(event_type, command.get("event", {}))
            case {"time": time}:
                self.engine.advance_to(time)
            case {"rows": name}:
                module = next((each.module for each in self.engine.statements() if each.name == name), None)
                return {"rows": self.engine.rows(name, module=module)}
            case {"query": text}:
                return {"rows": self.engine.query(text)}
            case _:
                return {"error": "unknown command"}

    def keep(self, update):
        sides = self.out.setdefault(update.statement, {"new": [], "old": []})
        sides["new"] += update.inserted
        sides["old"] += update.removed


def number(text):
    return Decimal(text) if len(Decimal(text).as_tuple().digits) > DOUBLE_DIGITS else float(text)


def spell(value):
    """As JSON, with every digit of a decimal, and text for a number that JSON lacks."""
    match value:
        case dict():
            keys = (key if isinstance(key, str) else spell(key) for key in value)
            return (
                "{" + ",".join(f"{json.dumps(k)}:{spell(v)}" for k, v in zip(keys, value.values(), strict=True)) + "}"
            )
        case list():
            return "[" + ",".join(map(spell, value)) + "]"
        case Decimal():
            return str(value)
        case float() if not math.isfinite(value):
            return f'"{json.dumps(value)}"'
    return json.dumps(value)


if __name__ == "__main__":
    session = Session()
    for line in sys.stdin:
        command = json.loads(line, parse_float=number)
        if "reset" in command:
            session = Session()
        print("{}" if "reset" in command else spell(session.answer(command)), flush=True)
