import pytest

import ensue


@pytest.fixture
def engine():
    """Its statement `ticks` passes on every `Tick`."""
    engine = ensue.Engine()
    engine.deploy("create schema Tick(n long); @name('ticks') select n from Tick", "base")
    return engine


@pytest.fixture
def collect():
    """Subscribes to a statement, and gives the list that its inserted rows go to."""

    def collect(engine, statement):
        rows = []
        engine.subscribe(statement, lambda update: rows.extend(update.inserted))
        return rows

    return collect
