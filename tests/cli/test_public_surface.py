"""The flags and JSON fields that scripts may rely on. Each list may grow; nothing in it may be removed."""

import json
import re

import pytest

LOADING = "--passes --opset --freeze-inputs --input-shape --fold-limit --recipe --target --without --channels-last"
FLAGS = {
    "": "--version",
    "lab": f"{LOADING} --by",
    "serve": f"{LOADING} --by --port --no-browser",
    "diff": "--by --inputs --report -o --output --json",
    "run": f"{LOADING} -o --output --verify --inputs --report --profile --json --keep --disable",
    "why": f"{LOADING} --json --keep --disable",
    "passes": "--help",
}


def assert_has(fields, names):
    assert set(names.split()) <= set(fields)


@pytest.mark.parametrize("command", FLAGS)
def test_flags(cli, command):
    result = cli(*command.split(), "--help")
    options = result.out.partition("Options:")[2]
    assert result.status == 0
    assert_has(re.findall(r"(?:^  |, )(-[\w-]+)", options, re.MULTILINE), FLAGS[command])


def test_json_of_run(cli):
    answer = json.loads(cli("run", "model.onnx", "--verify", "--json").out)
    assert answer["format_version"] == 1
    assert_has(answer, "model format passes nodes ops steps verification unsupported output report")
    for counts in (answer["nodes"], answer["ops"]["Conv"]):
        assert_has(counts, "before after")
    assert_has(answer["steps"][0], "number pass_name match_count summary removed added")
    assert_has(answer["steps"][0]["removed"][0], "name op_type")
    verification = answer["verification"]
    assert_has(verification, "status summary step tensor outputs steps notes warnings")
    for comparison in (verification["outputs"][0], verification["steps"][0]):
        assert_has(comparison, "subject status summary error tolerance tensor")


def test_json_of_diff(cli):
    answer = json.loads(cli("diff", "model.onnx", "miscompiled_block", "--json").out)
    assert answer["format_version"] == 1
    assert_has(answer, "before after by equal lossy format nodes ops steps verification losses output report")


def test_json_of_why(cli):
    answer = json.loads(cli("why", "model.onnx", "taper", "--json").out)
    assert answer["format_version"] == 1
    assert_has(answer, "model node position verdicts")
    verdict = answer["verdicts"][0]
    assert_has(verdict, "pass_name status nodes cause reason checks step traceback")
    assert_has(verdict["nodes"][0], "name op_type")
    failed = next(check for check in verdict["checks"] if check["status"] == "failed")
    assert_has(failed, "name status seen remedy blocker")
    assert_has(failed["blocker"], "kind name")
