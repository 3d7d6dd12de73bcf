"""The view as one HTML file, which needs no Python and no network."""

import base64
import hashlib
import json
import os
from pathlib import Path

from explorer.api import Explorer
from explorer.errors import ExplorerError
from explorer.formats.atomic import replacing
from explorer.formats.dispatch import require_no_weights
from explorer.formats.paths import output_path
from explorer.ops.runtime import Arrays
from explorer.render.markup import Html, tag
from explorer.ui import assets
from explorer.ui.archive import Archive


def require_html(path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise ExplorerError(f"A report is a web page, so its name ends in .html, and {path.name!r} does not.")


def write_report(explorer: Explorer, target: str | os.PathLike[str], feeds: Arrays | None) -> Path:
    path = output_path(target)
    require_html(path)
    require_no_weights(explorer.timeline.graph, path)
    with replacing(path) as (file,):
        file.write(_page(explorer, feeds).encode())
    return path


def _page(explorer: Explorer, feeds: Arrays | None) -> str:
    script = assets.host_script("report")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    # Whatever a model holds, the page can run only our script and can fetch nothing.
    policy = f"default-src 'none'; script-src 'sha256-{digest}' blob:; style-src 'unsafe-inline'; img-src data:"
    name = explorer.timeline.graph.name
    body = [
        tag("noscript", "This report needs JavaScript. Download it and open it in a browser."),
        _embedded("assets", assets.view_assets()),
        _embedded("archive", Archive(explorer, feeds).packs),
        tag("script", Html(script), type="module"),
    ]
    return (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="data:,">'
        f"{tag('title', name, ' · Rewrite Explorer')}</head>{tag('body', body, style='margin:0')}</html>"
    )


def _embedded(identity: str, content: object) -> Html:
    return tag("script", Html(json.dumps(content).replace("<", "\\u003c")), type="application/json", id=identity)
