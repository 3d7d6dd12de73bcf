import json
import os
import subprocess
import sys

import onnx

import explorer
from explorer import Sketch


def test_why_lists_the_declines_at_the_end_of_the_run(cli):
    result = cli("why", "model.onnx", "--passes", "lower")
    assert (result.status, result.err) == (0, "")
    for part in ("3 declined matches", "also read by GlobalAveragePool auxiliary", "along the width", "graph output"):
        assert part in result.words


def test_why_explains_a_node_with_a_checklist_and_a_diagram(cli):
    words = cli("why", "model.onnx", "layer_scale", "--passes", "lower").words
    assert "✗ Nothing else reads an inner value" in words
    assert "! [GlobalAveragePool] auxiliary" in words


def test_why_tells_which_step_took_a_node(cli):
    assert (
        "Step 2 (fuse_conv_mul) took Mul stem_scale"
        in cli("why", "model.onnx", "stem_scale", "--passes", "lower").words
    )


def test_why_says_when_there_is_nothing_to_say(cli):
    g = Sketch()
    onnx.save(g.model(g.Erf(g.input(2))), "plain.onnx")
    assert "no declined match" in cli("why", "plain.onnx", "--passes", "lower").words
    assert "No pass in the pipeline is about Erf" in cli("why", "plain.onnx", "erf", "--passes", "fuse_conv_mul").words
    assert "No pass has a match" in cli("why", "plain.onnx", "x", "--passes", "fuse_conv_mul").words


def test_an_unknown_node_gets_the_nearest_names(cli):
    cli("why", "model.onnx", "tapper").assert_refused("'taper'")


def test_remedies_name_flags_and_the_flags_work(cli):
    g = Sketch(opset=12)
    x = g.input(4)
    onnx.save(g.model(g.Mul(x, g.HardSigmoid(x, alpha=1 / 6, beta=0.5))), "old.onnx")
    assert "--opset 14" in cli("why", "old.onnx").words
    assert "no declined match" in cli("why", "old.onnx", "--opset", "14").words


def test_why_as_json(cli):
    record = json.loads(cli("why", "model.onnx", "taper", "--passes", "lower", "--json").out)
    assert " ".join(record) == "format_version model node position verdicts"
    verdict = record["verdicts"][0]
    assert " ".join(verdict) == "pass_name status nodes cause reason checks step traceback"
    (failed,) = (check for check in verdict["checks"] if check["status"] == "failed")
    assert " ".join(failed) == "name status seen remedy blocker"
    assert failed["blocker"] == {"kind": "value", "name": "column_window"}


def test_why_shows_where_a_users_pass_failed(cli, pass_file):
    result = cli("why", "model.onnx", "--passes", pass_file("return 1 / 0"))
    assert result.status == 0
    assert 'mine.py", line 9, in rewrite return 1 / 0' in result.words


def test_names_are_not_read_as_markup(cli):
    g = Sketch()
    name = "[/bold]:smile:\x1b[2J"
    onnx.save(g.model(g.Mul(g.Conv(g.input(1, 2, 4, 4), g.weight(2, 2, 1, 1)), g.weight(4), name=name)), "odd.onnx")
    for result in (cli("why", "odd.onnx"), cli("why", "odd.onnx", name)):
        assert "[/bold]:smile:\\x1b[2J" in result.out
        assert "\x1b" not in result.out


def test_a_terminal_without_unicode_gets_ascii(cli):
    command = [sys.executable, "-m", "explorer", "why", "model.onnx", "layer_scale"]
    text = subprocess.check_output(command, env={**os.environ, "PYTHONIOENCODING": "ascii"}).decode("ascii")
    assert "| 1x8x16x16" in text
    assert "+---" in text


def test_passes_lists_all_of_them_or_one_pipeline(cli):
    names = {line.split()[0] for line in cli("passes").out.splitlines() if line[:1].strip()}
    assert names >= {each.name for each in explorer.catalogue()}
    lower = cli("passes", "lower").out
    assert "lower_average_pool" in lower
    assert "remove_identity" not in lower


def test_passes_shows_one_or_those_of_a_file(cli, pass_file):
    assert "- [Mul]" in cli("passes", "fuse_conv_mul").out
    assert "Relu is a maximum." in cli("passes", pass_file()).out
    cli("passes", "fuse_conv_mu").assert_refused("'fuse_conv_mul'")


def test_version(cli):
    assert cli("--version").out.startswith("rewrite-explorer 1.")
