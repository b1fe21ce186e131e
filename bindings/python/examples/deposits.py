"""Finds deposits that each stay under 10,000 but add up to more within 12 hours: in a frame, and one at a time."""

from datetime import UTC, datetime

import pandas as pd

import ensue

RULES = """
    create schema Deposit(account string, amount double);

    @name('structuring')
    select account, sum(amount) as total, count(*) as deposits
    from Deposit(amount < 10000)#time(12 hours)
    group by account
    having sum(amount) > 10000;
"""

deposits = pd.DataFrame(
    [
        (datetime(2026, 3, 16, 8, 30), "004711", 6000.0),
        (datetime(2026, 3, 16, 9, 10), "020931", 7500.0),
        (datetime(2026, 3, 16, 17, 45), "004711", 4850.5),
        (datetime(2026, 3, 17, 9, 20), "020931", 7500.0),
    ],
    columns=["time", "account", "amount"],
)

print(ensue.run(RULES, deposits, time="time")["structuring"])


def alert(update: ensue.Update) -> None:
    when = datetime.fromtimestamp(update.time / 1000, UTC)
    for row in update.inserted:
        print(f"{when:%H:%M} account {row['account']} reached {row['total']} with deposits {row.causes}")


engine = ensue.Engine(causes=True)
engine.deploy(RULES)
engine.subscribe("structuring", alert)
for deposit in deposits.itertuples(index=False):
    engine.send("Deposit", deposit, time=deposit.time)
