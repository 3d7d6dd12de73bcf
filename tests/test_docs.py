"""The manual says what the product does: its code runs, its links lead somewhere, and its catalogue is current."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests import catalogue_page

ROOT = Path(__file__).parents[1]
PAGES = {str(path.relative_to(ROOT)): path for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page].read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def commands(page):
    """Those that end by themselves."""
    lines = (line for block in blocks(page, "console") for line in block.splitlines())
    return [
        shlex.split(line, comments=True)[2:]
        for line in lines
        if re.match(r"\$ rewrite-explorer (run|diff|why|passes)", line)
    ]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python") or commands(page)])
def test_the_code_of_a_page_runs(page, tmp_path):
    (tmp_path / "my_passes.py").write_text(next(iter(blocks("docs/writing-a-pass.md", "python"))), encoding="utf-8")
    (tmp_path / "page.py").write_text("\n".join(blocks(page, "python")), encoding="utf-8")
    for arguments in (["page.py"], *(["-m", "explorer", *each] for each in commands(page))):
        result = subprocess.run([sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True)
        assert (result.returncode, result.stderr) == (0, ""), arguments


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!#|http)([^)#]+)", PAGES[page].read_text(encoding="utf-8"))
    assert [target for target in targets if not (PAGES[page].parent / target).exists()] == []


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_headings(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#([^)]+)", PAGES[page].read_text(encoding="utf-8")):
        text = (PAGES[page].parent / file if file else PAGES[page]).read_text(encoding="utf-8")
        headings = [
            re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in re.findall(r"(?m)^#+ (.*)", text)
        ]
        assert anchor in headings or headings.count(anchor.removesuffix("-1")) > 1, f"{file}#{anchor}"


def test_the_catalogue_is_current():
    assert catalogue_page.PAGE.read_text(encoding="utf-8") == catalogue_page.page(), "Run `make docs`."
    assert catalogue_page.TARGET_PAGE.read_text(encoding="utf-8") == catalogue_page.target_page(), "Run `make docs`."
