"""The files that `run` reads and writes."""

import json
import os
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

import explorer
from explorer import Sketch


@pytest.fixture
def external(cli):
    onnx.save(explorer.example("mobile_block"), "m.onnx", save_as_external_data=True, location="m.onnx.data")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("m.onnx -o m.onnx.data", "holds the weights of"),
        ("model.onnx -o m.onnx.data", "holds the weights of"),
        ("m.onnx --report weights.html", "holds the weights of"),
        ("m.onnx --report model.html", "would overwrite the model"),
        ("m.onnx --passes mine.py -o mine.py", "would overwrite a file of passes"),
        ("m.onnx --inputs set -o set/image.npy", "would overwrite the inputs"),
    ],
)
def test_no_output_overwrites_what_is_read(cli, external, pass_file, monkeypatch, arguments, cause):
    pass_file()
    os.link("m.onnx.data", "weights.html")
    os.link("m.onnx", "model.html")
    os.mkdir("set")
    np.save("set/image.npy", np.zeros(1))
    monkeypatch.setattr(explorer.Explorer, "run", lambda _: pytest.fail("The run started"))
    cli("run", *arguments.split()).assert_refused(cause)


@pytest.mark.parametrize("name", ["model.onnx", "out.onnx"])
def test_json_is_not_printed_into_a_model(cli, monkeypatch, name):
    with open(name, "a") as file, monkeypatch.context() as redirection:
        size = file.tell()
        redirection.setattr(sys, "stdout", file)
        cli("run", "model.onnx", "-o", "out.onnx", "--json").assert_refused("redirected into")
    assert os.path.getsize(name) == size


def test_the_file_of_weights_is_named(cli, external):
    Path("backup.onnx").write_bytes(Path("m.onnx").read_bytes())
    assert "Wrote m.onnx.2.data" in cli("run", "m.onnx", "-o", "m.onnx").out


def test_several_files_of_inputs_are_the_ones_verified_on(cli, pass_file):
    g = Sketch()
    onnx.save(g.model(g.Relu(g.Sub(g.input(1, name="a=b"), g.input(1, name="c")))), "two.onnx")
    np.save("small.npy", np.float32([2]))
    onnx.save_tensor(onnx.numpy_helper.from_array(np.float32([9])), "large.pb")
    wrong = pass_file('return out.op("Abs", m.x)')
    result = cli("run", "two.onnx", "--passes", wrong, "--inputs", "large.pb", "--inputs", "a=b=small.npy", "--json")
    assert json.loads(result.out)["verification"]["outputs"][0]["error"] == 7
