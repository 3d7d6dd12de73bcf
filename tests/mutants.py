"""Faults made mechanically in the source of the built-in passes, and of the algebra that they call."""

import ast
import copy
import importlib
import inspect
import sys
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import explorer

_PACKAGE = Path(explorer.__file__).parent
_ALGEBRA = ["affine", "cancellation", "layer", "permutations", "rounding", "windows", "onnx/layers", "onnx/pools"]
FILES = [*sorted(_PACKAGE.glob("passes/*/*.py")), *(_PACKAGE / f"ops/{name}.py" for name in _ALGEBRA)]

_ONLY_WORDS = {"describe", "example", "is_routine", "action", "extent", "axis_text", "__str__"}
_OPERATORS = {ast.Add: ast.Sub, ast.Mult: ast.Div, ast.And: ast.Or, ast.Eq: ast.NotEq, ast.In: ast.NotIn}
_OPERATORS |= {ast.Lt: ast.LtE, ast.Gt: ast.GtE}
_OPERATORS |= {new: old for old, new in _OPERATORS.items()} | {ast.FloorDiv: ast.Mult}
_FUNCTIONS = {"min": "max", "max": "min", "any": "all", "all": "any"}


class Mutant(NamedTuple):
    """`function` with one change. It can matter only on a run that has one of `events` (see `traced`)."""

    kind: str
    label: str
    path: Path
    function: str
    place: int
    replacement: ast.AST
    events: frozenset

    def plant(self):
        """For good, so do it in a process that can be thrown away."""
        tree = ast.parse(self.path.read_text())
        target, replacement = list(ast.walk(tree))[self.place], self.replacement

        class Swap(ast.NodeTransformer):
            def visit(self, node):
                return replacement if node is target else self.generic_visit(node)

        code = compile(ast.fix_missing_locations(Swap().visit(tree)), str(self.path), "exec")
        for name in self.function.split("."):
            code = next(each for each in code.co_consts if getattr(each, "co_name", None) == name)
        _live_function(self.path, self.function).__code__ = code


def _live_function(path, name):
    found = importlib.import_module(".".join(path.relative_to(_PACKAGE.parent).with_suffix("").parts))
    for part in name.split("."):
        found = vars(found)[part]
    return inspect.unwrap(getattr(found, "fget", None) or getattr(found, "func", found))


@contextmanager
def traced():
    """Collects `(file, line, "line")` for what runs, and `(file, line, "exception")` for what raises."""
    events, files = set(), set(map(str, FILES))

    def record(frame, event, _):
        events.add((frame.f_code.co_filename, frame.f_lineno, event))
        return record

    sys.settrace(lambda frame, *_: record if frame.f_code.co_filename in files else None)
    try:
        yield events
    finally:
        sys.settrace(None)


def mutants():
    for path in FILES:
        tree = ast.parse(path.read_text())
        places = {node: place for place, node in enumerate(ast.walk(tree))}
        for name, function in _functions(tree):
            for node in _code_in(function):
                for kind, replacement in _changes(node):
                    event = "exception" if kind == "dropped check" else "line"
                    events = frozenset((str(path), line, event) for line in range(node.lineno, node.end_lineno + 1))
                    change = f"without {_brief(node)}" if event == "exception" else _brief(node, replacement)
                    label = f"{path.stem}:{node.lineno}:{node.col_offset} {change}"
                    yield Mutant(kind, label, path, name, places[node], replacement, events)


def _brief(*nodes):
    return " → ".join(" ".join(ast.unparse(node).split())[:60] for node in nodes)


def _functions(scope, prefix=""):
    for node in scope.body:
        if isinstance(node, ast.ClassDef):
            yield from _functions(node, f"{prefix}{node.name}.")
        elif isinstance(node, ast.FunctionDef) and node.name not in _ONLY_WORDS:
            yield prefix + node.name, node


def _code_in(node):
    """Without annotations, decorators and the wording of messages."""
    yield node
    if not isinstance(node, ast.Raise | ast.JoinedStr | ast.Assert):
        for child in node.body if isinstance(node, ast.FunctionDef) else ast.iter_child_nodes(node):
            if child is not getattr(node, "annotation", None):
                yield from _code_in(child)


def _changes(node):
    match node:
        case ast.FunctionDef(decorator_list=[ast.Call(func=ast.Name(id="check"))]):
            yield "dropped check", _with(node, body=[ast.Pass()])
        case ast.Raise():
            yield "dropped check", ast.Pass()
        case ast.Expr(value=ast.Call(func=called)) if "require_" in ast.unparse(called):
            yield "dropped check", ast.Expr(called)  # Named but not called, as `super()` must stay in its method.
        case ast.Constant(value=number) if type(number) in (int, float):
            yield "axis or number", ast.Constant(number + 1)
            yield "axis or number", ast.Constant(number - 1)
        case ast.UnaryOp(op=ast.USub() | ast.Not()):
            yield "sign", node.operand
        case ast.BinOp(op=old) | ast.BoolOp(op=old) | ast.AugAssign(op=old) if type(old) in _OPERATORS:
            yield "sign" if isinstance(old, ast.Add | ast.Sub) else "operator", _with(node, op=_OPERATORS[type(old)]())
        case ast.Compare(ops=operators):
            for place, old in enumerate(operators):
                if new := _OPERATORS.get(type(old)):
                    yield "operator", _with(node, ops=[*operators[:place], new(), *operators[place + 1 :]])
        case ast.Name(id=name) if name in _FUNCTIONS:
            yield "operator", _with(node, id=_FUNCTIONS[name])


def _with(node, **fields):
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed
