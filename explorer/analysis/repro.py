"""One step as a bug report: two small models, their inputs, and a script that needs only the runtime."""

import io
import os
import zipfile
from pathlib import Path
from string import Template

import numpy as np

from explorer.analysis.verification.claims import Claim
from explorer.analysis.verification.program import CannotRun
from explorer.analysis.verification.sides import Finding
from explorer.analysis.verification.step_checker import StepChecker
from explorer.analysis.verification.subgraph import subgraph
from explorer.errors import Decline, ExplorerError
from explorer.formats.atomic import replacing
from explorer.formats.paths import unwritable
from explorer.ir import INPUT, Graph
from explorer.ops import dialect_of
from explorer.ops.runtime import Arrays, RuntimeRefusal
from explorer.rewrite.step import Step
from explorer.wording import printable

_FIRST_LINE = '"""Runs two models on the same inputs, and exits with 1 if their results differ."""\n'
_SCRIPT = Template(
    _FIRST_LINE
    + """
import sys
from pathlib import Path

import numpy as np

CHANGE = $change
TOLERANCE = $tolerance  # As much as rounding explains.
HERE = Path(__file__).parent


$run

inputs = dict(np.load(HERE / "inputs.npz"))
expected = np.asarray(run_$before(HERE / "before.$before", inputs))
actual = np.asarray(run_$after(HERE / "after.$after", inputs))
print(CHANGE)
if (expected.dtype, expected.shape) != (actual.dtype, actual.shape):
    sys.exit(f"Mismatch: {expected.dtype}{list(expected.shape)} became {actual.dtype}{list(actual.shape)}.")
if expected.dtype.kind == "f":
    wrong = ~np.isclose(actual, expected, rtol=0, atol=TOLERANCE, equal_nan=True)
else:
    wrong = actual != expected if not TOLERANCE else abs(actual.astype(float) - expected) > TOLERANCE
if wrong.any():
    print("before:", expected[wrong][:8])
    print("after: ", actual[wrong][:8])
    sys.exit(f"Mismatch: {wrong.sum()} of {wrong.size} elements differ by more than {TOLERANCE:.2g}.")
print("The two agree.")
"""
)


def write_repro(step: Step, target: str | os.PathLike[str]) -> Path:
    folder = Path(target).expanduser()
    try:
        claim, finding = StepChecker(step.timeline).witness(step)
        contents = _contents(step, claim, finding)
    except (CannotRun, Decline, RuntimeRefusal) as failure:
        raise ExplorerError(printable(f"Step {step.number} cannot be run on its own, because {failure}")) from None
    script = folder / "repro.py"
    is_earlier_repro = script.is_file() and script.read_bytes().startswith(_FIRST_LINE.encode())
    if not is_earlier_repro and (taken := next((name for name in contents if (folder / name).exists()), None)):
        raise unwritable(folder, f"it holds a {taken} already. Choose an empty folder")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise unwritable(folder, error.strerror) from None
    with replacing(*(folder / name for name in contents)) as files:
        for file, content in zip(files, contents.values(), strict=True):
            file.write(content)
    return folder


def _contents(step: Step, claim: Claim, finding: Finding) -> dict[str, bytes]:
    """Both models give only the one tensor that shows the mismatch best."""
    old, new = next(pair for pair in claim.pairs if pair[0] == finding.tensor)
    sides = {"before": _giving(claim.before, old), "after": _giving(claim.after, new)}
    inputs = {value.name: value for side in sides.values() for value in side.main.inputs}
    arrays = {name: finding.inputs[name] for name in inputs}
    runtimes = {name: dialect_of(side).standalone_runtime() for name, side in sides.items()}
    files = {
        f"{name}.{runtime.suffix}": runtime.standalone(sides[name], list(inputs.values()), arrays)
        for name, runtime in runtimes.items()
    }
    script = _SCRIPT.substitute(
        change=ascii(printable(step.summary)),
        tolerance=repr(float(f"{finding.difference.tolerance or 0:.3g}")),
        run="\n\n".join(dict.fromkeys(runtime.script for runtime in runtimes.values())),
        **{name: runtime.suffix for name, runtime in runtimes.items()},
    )
    return {**files, "inputs.npz": _npz(arrays), "repro.py": script.encode()}


def _giving(side: Graph, name: str) -> Graph:
    return subgraph(side, [side.values[name]], lambda value: None if value.producer.kind == INPUT else value.producer)


def _npz(arrays: Arrays) -> bytes:
    """`numpy.savez` takes the names as keywords, of which some are its own."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, array in arrays.items():
            if not isinstance(array, np.ndarray) or array.dtype.type.__module__ != "numpy":
                raise CannotRun(f"its input {name} is of a type that no .npz file holds.", is_unsupported=True)
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.save(file, array.astype(str) if array.dtype.kind == "O" else array)
    return packed.getvalue()
