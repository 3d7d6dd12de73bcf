"""Starts the three hosts and a browser, for the tests, the paint benchmark and the screenshots."""

import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import nbformat
from playwright.sync_api import Error, expect, sync_playwright

ROOT = Path(__file__).parents[2]
PATIENCE_MS = 45_000
_SECONDS_TO_START = 120
expect.set_options(timeout=15_000)


class NoChromium(Exception):
    pass


@contextmanager
def chromium():
    """The system's, or else the one that `playwright install chromium` fetched."""
    installed = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    with sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(executable_path=installed)
        except Error as error:
            raise NoChromium(f"No Chromium starts ({error.message.splitlines()[0]})") from None
        yield browser
        browser.close()


class Tab:
    """A page that notes every error in its console and every request that would leave this computer."""

    def __init__(self, browser, width=1100, height=1100, **options):
        self.context = browser.new_context(viewport={"width": width, "height": height}, **options)
        self.page = self.context.new_page()
        self.page.set_default_timeout(PATIENCE_MS)
        self.complaints = []
        self.page.on("console", lambda said: said.type == "error" and self.complaints.append(said.text))
        self.page.on("pageerror", lambda error: self.complaints.append(error.stack or error.message))
        self.page.on("dialog", lambda dialog: (self.complaints.append(dialog.message), dialog.dismiss()))
        self.context.route(re.compile(r"^https?://(?!127\.0\.0\.1[:/])"), self._refuse)

    def _refuse(self, route):
        self.complaints.append(f"outside request: {route.request.url}")
        route.abort()

    def view(self, url):
        self.page.goto(url)
        return self.page.get_by_role("group", name="Rewrite Explorer")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def _server(arguments, port, folder, **environment):
    log = Path(folder, f"server-{port}.log")
    environment = {**os.environ, "PYTHONPATH": str(ROOT), **environment}
    with log.open("w") as output:
        command = [sys.executable, *arguments]
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + _SECONDS_TO_START
        while not _is_listening(port):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        yield
    finally:
        process.terminate()
        try:
            process.wait(30)
        except subprocess.TimeoutExpired:  # On a busy machine JupyterLab may take longer to stop its kernels.
            process.kill()
            process.wait()


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def app(folder, *arguments):
    """Gives the address of `rewrite-explorer serve`."""
    port = free_port()
    command = ["-c", "from explorer.cli import main; main()", "serve", *map(str, arguments)]
    with _server([*command, "--port", str(port), "--no-browser"], port, folder):
        yield f"http://127.0.0.1:{port}"


class Lab:
    def __init__(self, folder, port, token):
        self.folder = Path(folder)
        self._address = f"http://127.0.0.1:{port}/doc/workspaces/{{0}}/tree/{{0}}.ipynb?token={token}"

    def open(self, tab, name, *cells):
        """Write a notebook, open it, and run its first cell."""
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)), metadata=kernel)
        nbformat.write(notebook, self.folder / f"{name}.ipynb")
        self.visit(tab, name)
        tab.page.wait_for_function("jupyterapp.shell.currentWidget.sessionContext.session?.kernel?.status == 'idle'")
        self.run(tab, 0)
        return tab.page.get_by_role("group", name="Rewrite Explorer")

    def visit(self, tab, name):
        tab.page.goto(self._address.format(name))
        tab.page.locator(".jp-Notebook .jp-Cell").first.wait_for()
        tab.page.evaluate("jupyterapp.restored.then(() => jupyterapp.shell.collapseLeft())")

    def run(self, tab, index):
        tab.page.evaluate(
            """index => {
                jupyterapp.shell.currentWidget.content.activeCellIndex = index;
                jupyterapp.commands.execute("notebook:run-cell");
            }""",
            index,
        )

    def command(self, tab, name, **arguments):
        tab.page.evaluate(
            "([name, given]) => jupyterapp.commands.execute(name, given).then(() => {})", [name, arguments]
        )


@contextmanager
def lab(folder):
    """JupyterLab with settings of its own, and without its looking for news and updates."""
    port, token = free_port(), secrets.token_hex(16)
    options = {
        "ServerApp.ip": "127.0.0.1",
        "ServerApp.port": port,
        "ServerApp.allow_root": True,
        "IdentityProvider.token": token,
        "LabApp.expose_app_in_browser": True,
        "LabApp.news_url": "",
        "LabApp.check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
        "LabApp.extension_manager": "readonly",
    }
    settings = Path(folder, ".jupyter/lab/user-settings/@jupyterlab/apputils-extension")
    settings.mkdir(parents=True, exist_ok=True)
    (settings / "notification.jupyterlab-settings").write_text('{"fetchNews": "false"}')
    arguments = ["-m", "jupyterlab", "--no-browser", *(f"--{key}={value}" for key, value in options.items())]
    homes = {f"JUPYTER_{kind}_DIR": str(Path(folder, ".jupyter")) for kind in ("CONFIG", "DATA", "RUNTIME")}
    with _server(arguments, port, folder, IPYTHONDIR=str(Path(folder, ".ipython")), **homes):
        yield Lab(folder, port, token)
