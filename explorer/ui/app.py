"""The view as a Panel app, for this computer alone."""

import json
import webbrowser
from collections.abc import Callable
from functools import partial
from typing import Any

import panel
from panel.custom import JSComponent

from explorer.api import Explorer, load
from explorer.errors import ExplorerError
from explorer.formats.dispatch import Source
from explorer.ui import assets
from explorer.ui.browser_tab import BrowserTab

_ADDRESS = "127.0.0.1"
_PAGE_STYLE = "html, body { margin: 0; color-scheme: light dark; background: Canvas; }"


class View(JSComponent):
    """It talks in events and not through synced properties, each change of which Panel delays."""

    _esm = f"const assets = {json.dumps(assets.view_assets())};\n{assets.host_script('app')}"

    def __init__(self, tab: BrowserTab) -> None:
        super().__init__(sizing_mode="stretch_width", margin=0)
        self._tab = tab

    def _handle_msg(self, data: str) -> None:
        self._send_msg(json.dumps(self._tab.answer(json.loads(data))))


def serve(model: Source | None, port: int, open_browser: bool, **options: Any) -> None:
    """Serve until interrupted. Each browser tab opens `model` for itself, with the `options` of `load`."""
    serve_opened(None if model is None else partial(load, model, **options), port, open_browser, options)


def serve_opened(opened: Callable[[], Explorer] | None, port: int, open_browser: bool, options: dict[str, Any]) -> None:
    spare = [opened()] if opened else []  # A bad model fails before we listen.

    def page() -> View:
        if opened and not spare:
            try:
                spare.append(opened())
            except ExplorerError as error:  # The file has moved or changed since the server started.
                return View(BrowserTab(None, options, problem=str(error)))
        return View(BrowserTab(spare.pop() if spare else None, options))

    panel.config.raw_css.append(_PAGE_STYLE)
    try:
        server = panel.serve(
            page, port=port, address=_ADDRESS, title="Rewrite Explorer", show=False, start=False, verbose=False
        )
    except (OSError, SystemExit):  # Bokeh exits where the port is taken.
        raise ExplorerError(f"Port {port} is in use or not allowed. Choose another with --port.") from None
    url = f"http://{_ADDRESS}:{server.port}"
    print(f"Rewrite Explorer is at {url}. Stop it with Ctrl+C.", flush=True)
    if open_browser:
        server.io_loop.add_callback(webbrowser.open, url)
    server.run_until_shutdown()
