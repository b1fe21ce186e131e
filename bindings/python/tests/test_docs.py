"""The manual's examples, and the example program."""

import doctest
import re
import runpy
from pathlib import Path

PACKAGE = Path(__file__).parents[1]


def test_the_manual():
    page = PACKAGE.parents[1] / "docs/python.md"
    text = re.sub(r"^```.*", "", page.read_text(encoding="utf-8"), flags=re.MULTILINE)
    examples = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(examples)
    assert attempted > 0
    assert failed == 0


def test_the_example(capsys):
    runpy.run_path(str(PACKAGE / "examples/deposits.py"))
    _, of_frame, of_engine = capsys.readouterr().out.splitlines()
    assert of_frame.split()[-3:] == ["004711", "10850.5", "2"]
    assert of_engine == "17:45 account 004711 reached 10850.5 with deposits [1, 3]"
