import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

import explorer
from explorer import Sketch
from tests import support

WRONG = 'return out.op("Abs", m.x)'


def strict(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_the_saved_model_is_smaller_and_computes_the_same(cli):
    g = Sketch()
    model = g.model(g.Mul(g.Conv(g.input(1, 2, 4, 4), g.weight(3, 2, 1, 1)), 2.0))
    onnx.save(model, "卷 积.ONNX")
    result = cli("run", "卷 积.ONNX", "-o", "out.onnx", "--verify")
    assert (result.status, result.err) == (0, "")
    for part in ("2 → 1 node", "1 fuse_conv_mul", "1 0 Mul", "Verified", "Wrote out.onnx"):
        assert part in result.words
    inputs = support.seeded_inputs(model)
    support.assert_close(support.run(onnx.load("out.onnx"), inputs), support.run(model, inputs))


def test_without_an_output_nothing_is_written_and_it_says_so(cli):
    assert "No model was written" in cli("run", "mobile_block").out
    assert os.listdir() == ["model.onnx"]


def test_json_is_strict_alone_and_has_these_fields(cli, pass_file):
    result = cli("run", "model.onnx", "--passes", f"{pass_file()}, lower", "--verify", "--json", "-o", "out.onnx")
    record = strict(result.out)
    assert (result.status, result.err) == (0, "loading\n")
    fields = "format_version model format passes nodes ops steps verification cost profile unsupported output report"
    assert " ".join(record) == fields
    assert (record["format_version"], record["output"], record["report"]) == (1, "out.onnx", None)
    assert record["nodes"] == {"before": 29, "after": len(onnx.load("out.onnx").graph.node)}
    assert record["ops"]["Relu"] == {"before": 1, "after": 0}
    assert " ".join(record["steps"][0]) == "number pass_name match_count summary removed added"
    assert record["steps"][0]["removed"] == [{"name": "expand_act", "op_type": "Relu"}]
    assert " ".join(record["verification"]) == "status summary step tensor outputs steps notes warnings"
    assert " ".join(record["verification"]["outputs"][0]) == "subject status summary error tolerance tensor"


def test_a_mismatch_exits_1_keeps_the_old_file_and_still_reports(cli, pass_file):
    Path("out.onnx").write_text("old")
    result = cli("run", "model.onnx", "--passes", pass_file(WRONG), "--verify", "-o", "out.onnx", "--report", "r.html")
    assert result.status == 1
    assert "Mismatch: Step 1, spell_relu" in result.words
    assert "no model was written" in result.err
    assert Path("out.onnx").read_text() == "old"
    assert Path("r.html").read_text(encoding="utf-8").lower().startswith("<!doctype html>")


def test_a_mismatch_that_is_not_a_number_is_still_json(cli, pass_file):
    result = cli("run", "model.onnx", "--passes", pass_file('return out.op("Log", m.x)'), "--verify", "--json")
    verification = strict(result.out)["verification"]
    assert (result.status, verification["status"], verification["step"]) == (1, "differs", 1)


def test_what_could_not_be_checked_is_said_plainly(cli):
    g = Sketch()
    onnx.save(g.model(g.declare(g.op("Mystery", g.Identity(g.input(2)), domain="elsewhere"), 2)), "custom.onnx")
    result = cli("run", "custom.onnx", "--verify", "-o", "out.onnx")
    assert result.status == 0
    assert "Not fully checked" in result.out
    assert "Verified" not in result.out
    assert "not everything could be checked" in result.err


def test_given_inputs_are_the_ones_verified_on(cli, pass_file):
    g = Sketch()
    onnx.save(g.model(g.Relu(g.input(3))), "relu.onnx")
    np.savez("in.npz", x=np.array([-7, 1, 2], np.float32))
    record = strict(cli("run", "relu.onnx", "--passes", pass_file(WRONG), "--inputs", "in.npz", "--json").out)
    assert record["verification"]["outputs"][0]["error"] == 7


def test_load_flags_take_effect(cli):
    g = Sketch(opset=17)
    model = g.model(g.Add(g.input("n", 3, name="a=b:0"), g.Neg(g.weight(3, name="w"))))
    model.graph.input.append(onnx.helper.make_tensor_value_info("w", onnx.TensorProto.FLOAT, [3]))
    onnx.save(model, "open.onnx")
    cli("run", "open.onnx", "--opset", "18", "--freeze-inputs", "--input-shape", "a=b:0=2x3", "-o", "out.onnx")
    result = onnx.load("out.onnx")
    assert result.opset_import[0].version == 18
    assert [node.op_type for node in result.graph.node] == ["Add"]
    assert [[dim.dim_value for dim in each.type.tensor_type.shape.dim] for each in result.graph.input] == [[2, 3]]


@pytest.mark.parametrize(
    ("written", "lengths"),
    [
        ("1,max_len", [1, "max_len"]),
        ("[batch, 'seq']", ["batch", "seq"]),
        ("2x?", [2, "m"]),
        ("(-1, 5)", ["n", 5]),
        ("None,5", ["n", 5]),
        ("2 × 5", [2, 5]),
    ],
)
def test_an_input_shape_may_have_names_and_gaps(cli, written, lengths):
    g = Sketch()
    onnx.save(g.model(g.Relu(g.input("n", "m"))), "open.onnx")
    cli("run", "open.onnx", "--input-shape", f"x={written}", "--verify", "-o", "out.onnx")
    dims = onnx.load("out.onnx").graph.input[0].type.tensor_type.shape.dim
    assert [dim.dim_value or dim.dim_param for dim in dims] == lengths


@pytest.mark.parametrize(("limit", "nodes"), [("1000", 2), ("16KiB", 1), ("0.5 MB", 1)])
def test_the_fold_limit_is_a_size(cli, limit, nodes):
    g = Sketch()
    onnx.save(g.model(g.Add(g.input(1000), g.Tile(g.weight(2), [500]))), "tiled.onnx")
    assert strict(cli("run", "tiled.onnx", "--fold-limit", limit, "--json").out)["nodes"]["after"] == nodes


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("missing.onnx", "no file at missing.onnx"),
        ("notes.txt", "notes.txt"),
        (". ", "a folder"),
        ("model.onnx --passes fuse_conv_mull", "'fuse_conv_mul'"),
        ("model.onnx --passes ,", "names no pass"),
        ("model.onnx --passes missing.py", "missing.py cannot be read"),
        ("model.onnx --opset 900", "opset"),
        ("model.onnx --opset new", "--opset"),
        ("model.onnx --input-shape image", "--input-shape takes"),
        ("model.onnx --input-shape image=1,-3", "--input-shape takes"),
        ("model.onnx --input-shape imago=1", "'image'"),
        ("model.onnx --fold-limit 3GiB", "--fold-limit takes"),
        ("model.onnx -o nowhere/out.onnx", "no folder nowhere"),
        ("model.onnx -o .", "a folder"),
        ("model.onnx -o out.tflite", "save it as .onnx"),
        ("model.onnx -o out.ORT", "onnxruntime's own format"),
        ("model.onnx -o sub/", "names a folder"),
        ("model.onnx --report r.txt", "ends in .html"),
        ("model.onnx --report r.html/", "names a folder"),
        ("model.onnx -o R.html --report r.html", "would overwrite the result"),
        ("model.onnx --inputs doubles.npz -o ./doubles.npz", "would overwrite the inputs"),
        ("model.onnx --report ./model.onnx", "would overwrite the model"),
        ("model.onnx -o out --report out", "would overwrite the result"),
        ("model.onnx --inputs missing.npz", "missing.npz cannot be read"),
        ("model.onnx --inputs notes.txt", "not an .npz"),
        ("model.onnx --inputs cut.npz", "cut short"),
        ("model.onnx --inputs unnamed.npz", "named arrays"),
        ("model.onnx --inputs pickled.npz", "pickled.npz cannot be read"),
        ("model.onnx --inputs doubles.npz", "float64"),
        ("model.onnx --verfy", "--verify"),
    ],
)
def test_bad_input_is_refused_before_any_rewriting(cli, monkeypatch, arguments, cause):
    Path("notes.txt").write_text("Not a model.")
    np.savez("unnamed.npz", np.zeros(3))
    np.savez("pickled.npz", image=np.array([{}]))
    np.savez("doubles.npz", image=np.zeros((1, 3, 32, 32)))
    Path("cut.npz").write_bytes(Path("doubles.npz").read_bytes()[:999])
    files = {each: each.read_bytes() for each in Path().iterdir()}
    monkeypatch.setattr(explorer.Explorer, "run", lambda _: pytest.fail("The run started"))
    cli("run", *arguments.split()).assert_refused(cause)
    assert {each: each.read_bytes() for each in Path().iterdir()} == files


@pytest.mark.parametrize(
    ("rewrite", "cause"),
    [
        ("return m.x +", "mine.py:9: SyntaxError"),
        ("return 1 / 0", "mine.py:9: The pass spell_relu failed at Relu expand_act. ZeroDivisionError"),
        ("pass\nimport no_such_module", "mine.py:10: ModuleNotFoundError"),
        ("pass\nraise SystemExit(1)", "mine.py:10: SystemExit"),
        ("pass\ndel SpellRelu", "mine.py defines no pass"),
    ],
)
def test_a_mistake_in_a_pass_file_is_told_at_its_own_line(cli, pass_file, rewrite, cause):
    cli("run", "model.onnx", "--passes", pass_file(rewrite), "-o", "out.onnx").assert_refused(cause)
    assert sorted(os.listdir()) == ["mine.py", "model.onnx"]


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [(KeyboardInterrupt, 130, "Interrupted."), (MemoryError, 2, "memory"), (KeyError, 2, "fault in Rewrite Explorer")],
)
def test_a_run_that_is_cut_off_ends_in_one_line(cli, monkeypatch, error, status, message):
    def fail(_):
        raise error

    monkeypatch.setattr(explorer.Explorer, "run", fail)
    result = cli("run", "model.onnx", "-o", "out.onnx")
    assert (result.status, result.out, result.err.count("\n")) == (status, "", 1)
    assert message in result.err
    assert os.listdir() == ["model.onnx"]


def test_a_closed_pipe_changes_nothing(cli):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "explorer", "run", "model.onnx", "-o", "out.onnx"]
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, check=False)
    os.close(writing)
    assert (done.returncode, done.stderr) == (0, b"")
    assert Path("out.onnx").exists()
