"""`lab` never overwrites a student's copy, so the code of version 1's lessons has to go on running."""

import json
from pathlib import Path

import pytest

from explorer.course import running
from tests.course.conftest import Lesson

COPIES = json.loads(Path(__file__).with_name("version_1.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", COPIES)
@pytest.mark.usefixtures("lesson")
def test_a_copy_runs_and_its_solution_is_still_right(name, monkeypatch):
    monkeypatch.setattr(running, "_TIMING_SECONDS", 0)
    copy = Lesson(COPIES[name]["cells"])
    assert copy.panels and copy.answer(COPIES[name]["solution"]).status == "right"
