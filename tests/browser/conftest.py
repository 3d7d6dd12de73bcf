import os

import onnx
import pytest

import explorer
from tests.browser import hosts
from tests.browser.walkthrough import ready, simplify, upload
from tests.view_models import hostile


@pytest.fixture(scope="package")
def browser():
    try:
        with hosts.chromium() as started:
            yield started
    except hosts.NoChromium as absence:
        advice = f"{absence}. Install one, or run `playwright install chromium`."
        (pytest.fail if os.environ.get("CI") else pytest.skip)(advice)


@pytest.fixture
def tab(browser):
    """Every test also asserts that the console shows no error and that nothing is fetched from outside."""
    opened = hosts.Tab(browser)
    yield opened
    opened.context.close()
    assert opened.complaints == []


@pytest.fixture(scope="package")
def hostile_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "<b>层 & 'model'.onnx"
    onnx.save(hostile(), path)
    return path


@pytest.fixture(scope="package")
def app_url(browser, tmp_path_factory):
    with hosts.app(tmp_path_factory.mktemp("app"), "--passes", "lower") as address:
        yield address


@pytest.fixture(scope="package")
def report_url(tmp_path_factory):
    ex = explorer.load(explorer.example("mobile_block"), "lower")
    return ex.report(tmp_path_factory.mktemp("report") / "report.html").as_uri()


@pytest.fixture(scope="package")
def lab(browser, tmp_path_factory):
    with hosts.lab(tmp_path_factory.mktemp("lab")) as started:
        yield started


@pytest.fixture
def show(request, tab, tmp_path):
    """Opens a model under the pipeline `simplify` in "notebook", "app" or "report"."""

    def shown(host, model):
        path = tmp_path / "model.onnx"
        onnx.save(model, path)
        if host == "notebook":
            tab.page.set_viewport_size({"width": 1100, "height": 1500})  # The cell grows with the Graph.
            cell = f"import explorer\nexplorer.load({str(path)!r})"
            view = request.getfixturevalue("lab").open(tab, tmp_path.name, cell)
            view.wait_for()
        elif host == "app":
            view = tab.view(request.getfixturevalue("app_url"))
            upload(view, path)
            simplify(view)
        else:
            view = tab.view(explorer.load(path).report(tmp_path / "report.html").as_uri())
        ready(view)
        return view

    return shown
