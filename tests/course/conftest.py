import io
from contextlib import chdir, redirect_stdout
from functools import cache

import pytest

from explorer.course import sliders
from explorer.rewrite.definition import DEFINED
from tests.course.lessons import LESSONS, code_of, read


class Lesson(dict):
    """The names that a lesson defines, its panels, and what it printed."""

    def __init__(self, cells):
        self.panels = []
        with pytest.MonkeyPatch.context() as patch, redirect_stdout(io.StringIO()) as printed:
            patch.setenv("PIP_NO_INDEX", "1")
            patch.setattr(sliders, "display", lambda shown, raw=False: raw or self.panels.append(shown))
            for source in cells:
                exec(source, self)
        self.printed = printed.getvalue()

    def answer(self, source):
        """Runs a cell in a copy of the lesson, and gives the value of its last line."""
        *body, last = source.strip().splitlines()
        names = dict(self)
        exec("\n".join(body), names)
        return eval(last, names)


def _shipped(number):
    notebook = read(LESSONS[number - 1])
    taken = Lesson(code_of(notebook))
    taken.notebook = notebook
    return taken


@pytest.fixture(scope="session")
def _loaded(tmp_path_factory):
    return tmp_path_factory.mktemp("lessons"), cache(_shipped)


@pytest.fixture
def lesson(_loaded):
    """Gives a lesson by its number, run once in this process with no network. Its passes are forgotten afterwards."""
    folder, load = _loaded
    defined = dict(DEFINED)
    with chdir(folder):
        yield load
    DEFINED.clear()
    DEFINED.update(defined)
