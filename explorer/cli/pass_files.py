"""What `--passes` names: pipelines, passes, and Python files that define passes."""

import inspect
import sys
import traceback
from pathlib import Path
from types import ModuleType

from explorer.cli import terminal
from explorer.errors import ExplorerError
from explorer.passes import PassChoice, get_pass
from explorer.rewrite import Pass
from explorer.wording import first_line


def chosen_passes(lists: list[str]) -> list[PassChoice]:
    """A file stands for all the passes that it defines, in its own order."""
    names = [name.strip() for each in lists for name in each.split(",") if name.strip()]
    if not names:
        raise ExplorerError("--passes names no pass. `rewrite-explorer passes` lists them.")
    return [choice for name in names for choice in (passes_in(name) if is_file_name(name) else [name])]


def is_file_name(name: str) -> bool:
    return name.lower().endswith(".py")


def file_of(choice: PassChoice) -> Path | None:
    """The file that `passes_in` took a pass from."""
    return Path(inspect.getfile(choice)) if isinstance(choice, type) else None


def passes_in(name: str) -> list[type[Pass]]:
    path = Path(name).expanduser().absolute()
    try:
        source = path.read_bytes()
    except OSError as error:
        raise ExplorerError(f"{name} cannot be read: {error.strerror}.") from None
    module = ModuleType(f"pass_file_{len(sys.modules)}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # The view finds the source of a pass through its module.
    sys.path.append(str(path.parent))
    try:
        with terminal.stdout_reserved():
            exec(compile(source, path, "exec", dont_inherit=True), vars(module))
            found = _defined_in(module)
            for each in found:
                get_pass(each)
    except (Exception, SystemExit) as error:
        raise ExplorerError(_located(name, path, error)) from None
    if not found:
        raise ExplorerError(f"{name} defines no pass. A pass is a subclass of explorer.Pass with a pattern.")
    return found


def _defined_in(module: ModuleType) -> list[type[Pass]]:
    """A class whose name starts with an underscore, or that has no pattern, is a base for others."""
    classes = (each for name, each in vars(module).items() if isinstance(each, type) and not name.startswith("_"))
    own = (each for each in classes if each.__module__ == module.__name__ and issubclass(each, Pass))
    return list(dict.fromkeys(each for each in own if hasattr(each, "pattern")))


def _located(name: str, path: Path, error: BaseException) -> str:
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
    what = first_line(error)
    if isinstance(error, SyntaxError) and not lines:
        lines, what = [error.lineno], error.msg
    place = f"{name}:{lines[-1]}" if lines and lines[-1] else name
    return f"{place}: {what if isinstance(error, ExplorerError) else f'{type(error).__name__}: {what}'}"
