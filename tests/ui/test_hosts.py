import base64
import io
import json
import zipfile

import onnx
import pytest

import explorer
from explorer.ui import browser_tab
from explorer.ui.browser_tab import BrowserTab
from tests.view_models import hostile, scaled_layers

WIDGET = "application/vnd.jupyter.widget-view+json"


def with_external_data(folder):
    path = folder / "model.onnx"
    onnx.save(scaled_layers(1, 64, 64), path, save_as_external_data=True, location="weights.bin")
    return path


def uploaded(own, data):
    own.answer({"ask": "upload", "name": "model.onnx", "size": 0})
    appended = own.answer({"ask": "append", "chunk": base64.b64encode(data).decode()})
    return appended if "error" in appended else own.answer({"ask": "open"})


def test_every_part_has_light_html_in_which_names_stay_text():
    ex = explorer.load(hostile(), "lower").run()
    step, verification = ex.steps[1], ex.verify()
    lists = [ex.steps, ex.nodes[:9], ex.passes, ex.declined(), step.checks, step.tensors, verification.steps]
    for part in (step, verification, *lists, *(each[0] for each in lists)):
        if isinstance(part, explorer.Node):
            continue
        bundle = part._repr_mimebundle_()
        assert bundle["text/plain"] == repr(part)
        assert "<img src=x" not in bundle["text/html"]
        assert bundle["text/html"].count("</style>") == 1
        assert len(json.dumps(bundle)) < 40_000
        assert (WIDGET in bundle) == isinstance(part, explorer.TensorDiff)
        assert part.widget().model_id


def test_an_explorer_has_pictures_beside_its_widget_which_holds_no_code():
    ex = explorer.load(explorer.example("mobile_block"))
    assert set(ex._repr_mimebundle_()) == {WIDGET, "text/plain", "image/png", "image/svg+xml"}
    assert len(json.dumps(ex.widget().get_state())) < 20_000
    assert len(ex.steps) == 0


def test_a_loop_that_steps_sends_a_few_frames_and_a_last_word(monkeypatch):
    ex = explorer.load(scaled_layers(20), "fuse_conv_mul")
    widget, sent = ex.widget(), []
    monkeypatch.setattr(widget, "send", sent.append)
    monkeypatch.setattr("explorer.ui.widgets._SECONDS_BETWEEN_FRAMES", 3600)
    ex.step()
    assert sent == []
    widget._answer({"ask": "frame", "viewer": "one", "id": 1})
    while ex.step():
        pass
    assert (sent[1]["frame"]["position"], sent[2:]) == (2, [{"isStale": True}])


@pytest.mark.parametrize("taken", ["out.onnx", "out.onnx.data"])
def test_the_widget_asks_before_it_replaces_a_file(tmp_path, taken):
    widget = explorer.load(with_external_data(tmp_path)).widget()
    (tmp_path / taken).write_bytes(b"precious")
    assert widget.save(str(tmp_path / "out.onnx"))["exists"]
    assert (tmp_path / taken).read_bytes() == b"precious"
    assert widget.save(str(tmp_path / "out.onnx"), may_replace=True)["saved"]
    assert "no folder" in widget.save(str(tmp_path / "nowhere" / "out.onnx"))["problem"]


def test_the_widget_saves_a_pinned_step_even_after_it_was_skipped(tmp_path):
    ex = explorer.load(scaled_layers(3)).goto(2)
    widget, expected = ex.widget(), ex.save(tmp_path / "expected.onnx").read_bytes()
    pin = widget._session.pin()["pin"]
    nodes = list(ex.skip(ex.steps[0]).run().nodes)
    assert widget.save(str(tmp_path / "out.onnx"), pin=pin)["saved"]
    assert ((tmp_path / "out.onnx").read_bytes(), list(ex.nodes)) == (expected, nodes)
    assert "no longer kept" in widget.save(str(tmp_path / "other.onnx"), pin=-1)["problem"]


def test_an_uploaded_model_reads_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = uploaded(BrowserTab(None, {}), with_external_data(tmp_path).read_bytes())
    assert "kept as external data" in outcome["error"]
    assert outcome["stamp"] is None


def test_an_upload_is_held_to_the_limit_whatever_size_it_announced(monkeypatch):
    monkeypatch.setattr(browser_tab, "MAX_UPLOAD_BYTES", 100)
    assert "may have 100 bytes" in uploaded(BrowserTab(None, {}), bytes(101))["error"]


def test_a_model_with_external_data_is_downloaded_as_a_zip(tmp_path):
    own = BrowserTab(explorer.load(with_external_data(tmp_path)).run(), {})
    assert own.answer({"ask": "pack"})["answer"]["name"] == "model.rewritten.onnx.zip"
    zipfile.ZipFile(io.BytesIO(base64.b64decode(own.answer({"ask": "chunk"})["answer"]))).extractall(tmp_path / "out")
    assert [node.op_type for node in onnx.load(tmp_path / "out" / "model.rewritten.onnx").graph.node] == ["Conv"]


def test_a_report_keeps_the_cursor_and_never_takes_a_models_place(tmp_path):
    ex = explorer.load(scaled_layers(3)).goto(1)
    assert ex.report(tmp_path / "out.html").read_text(encoding="utf-8").startswith("<!doctype html>")
    assert ex.position == 1
    for path, message in ((tmp_path / "model.onnx", "ends in .html"), (tmp_path / "no" / "out.html", "no folder")):
        with pytest.raises(explorer.ExplorerError, match=message):
            ex.report(path)
    assert [each.name for each in tmp_path.iterdir()] == ["out.html"]
