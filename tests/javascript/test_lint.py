"""The check of the JavaScript finds each way in which the two sides can drift."""

import os
import shutil

import pytest

from tests.javascript import lint

DRIFTS = [
    ("parts/header.js", 'ask: "pipeline"', 'ask: "pipe_line"', "pipe_line"),
    ("parts/saving.js", "mayReplace, pin", "mayReplaces: mayReplace, pin", "mayReplaces"),
    ("parts/passes.js", "name, isOn: toggle.checked", "name", "isOn"),
    ("tabs/how.js", "name: name(),", "name: 7,", "number"),
    ("tabs/checks.js", "step.checks", "step.checklist", "checklist"),
    ("tabs/node.js", "each.isConstant", "each.isStored", "isStored"),
    ("tabs/graph.js", "graph.overview;", "graph.bins;", "bins"),
    ("core/moves.js", "outline.steps", "outline.length", "length"),
    ("core/view.js", "news.warning)", "news.caution)", "caution"),
    ("core/archive.js", "index.matches", "index.loaded", "Matches"),
]


def test_drift_and_sloppy_new_scripts_are_found(tmp_path):
    if not lint.TOOLS.exists() and not os.environ.get("CI"):
        pytest.skip("`make lint` installs tsc and Biome.")
    static = shutil.copytree(lint.STATIC, tmp_path / "static")
    for name, right, wrong, _ in DRIFTS:
        (static / name).write_text((static / name).read_text("utf-8").replace(right, wrong), "utf-8")
    (static / "tabs/sloppy.js").write_text("export const isOne = (count) => count == 1;\n", "utf-8")
    (static / "tabs/neat.js").write_text(
        "/** @param {View} view */\nexport const position = (view) => view.frame?.position;\n", "utf-8"
    )
    found = lint.problems(static)
    for name, _, _, word in [*DRIFTS, ("tabs/sloppy.js", "", "", "implicitly"), ("", "", "", "noDoubleEquals")]:
        assert any(each.startswith(name) and word in each for each in found), (name, found)
    assert not any("neat.js" in each for each in found)
