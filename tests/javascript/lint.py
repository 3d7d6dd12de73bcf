"""`python -m tests.javascript.lint`: holds the view's JavaScript to the messages that Python declares.

A file that `older.txt` lists is checked for its use of messages alone. Any other must also pass Biome and strict tsc.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.javascript.declarations import declarations

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
STATIC = ROOT / "explorer/ui/static"
OLDER = set((HERE / "older.txt").read_text(encoding="utf-8").split())
TOOLS = ROOT / "node_modules/.bin"

_TSC = "--allowJs --checkJs --noEmit --pretty false --target es2023 --module esnext --moduleResolution bundler"
_QUESTION = re.compile(r'\{\s*ask: ("(?!leave|assets)\w+")[^{}]*\}')  # A host deals with those two itself.
_TYPES_OF_PARAMETERS = {"pass": "PassRow", "outline": "OutlineData", "frame": "Frame", "view": "View"}
_NOT_A_MESSAGE = re.compile(r"on type '(\w*Element|Node|EventTarget|Camera|View|string \| ArrayBuffer)'")


def problems(static=STATIC):
    scripts = {path.relative_to(static).as_posix(): path for path in static.rglob("*.js")}
    newer = scripts.keys() - OLDER
    found = [f"older.txt lists {name}, which is gone." for name in OLDER - scripts.keys()]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "messages.d.ts").write_text(declarations(), encoding="utf-8")
        shutil.copy(HERE / "view.d.ts", folder)
        for name, path in scripts.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(_annotated(path.read_text(encoding="utf-8"), name in OLDER), encoding="utf-8")
        # Hosts are pasted together with link.js, and pass messages on without reading them.
        modules = [name for name in scripts if name in newer or not name.startswith("hosts/")]
        found += [each for each in _tsc(folder, modules, "false") if not _NOT_A_MESSAGE.search(each)]
        if newer:
            found += [each for each in _tsc(folder, newer, "true") if each.partition("(")[0] not in OLDER]
    if newer:
        biome = _run("biome", "ci", "--error-on-warnings", f"--config-path={ROOT}", *newer, folder=static)
        found += [biome.stdout] if biome.returncode else []
    return list(dict.fromkeys(found))


def _annotated(source, is_older):
    """tsc looks for unknown keys only in a literal that is an argument. Older files name their types by convention."""
    source = _QUESTION.sub(r"checkedQuestion(\1, \g<0>)", source)
    if is_older:
        for name, kind in _TYPES_OF_PARAMETERS.items():
            source = re.sub(rf"(\(|\(view, )({name}[,)])", rf"\1/** @type {{{kind}}} */ \2", source)
    return source


def _tsc(folder, names, strict):
    result = _run("tsc", *_TSC.split(), "--strict", strict, "messages.d.ts", "view.d.ts", *names, folder=folder)
    errors = re.findall(r"^\S.*(?:\n .*)*", result.stdout, re.MULTILINE)
    assert bool(errors) == bool(result.returncode), result
    return errors


def _run(tool, *arguments, folder):
    return subprocess.run(
        [TOOLS / tool, *arguments], cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


if __name__ == "__main__":
    sys.exit("\n".join(problems()) or None)
