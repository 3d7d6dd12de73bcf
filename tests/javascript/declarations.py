"""TypeScript declarations of what the view may ask and what it gets back, made from the Python that answers."""

import inspect
import re
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints, is_typeddict

import explorer
from explorer.render import messages
from explorer.render.markup import Html
from explorer.ui.browser_tab import BrowserTab
from explorer.ui.session import ViewSession
from explorer.ui.widgets import ExplorerWidget

_SCALARS = {
    str: "string",
    Html: "string",
    int: "number",
    float: "number",
    bool: "boolean",
    NoneType: "null",
    Any: "any",
}


def declarations():
    # Where two answer the same question, the later one has the fuller signature.
    methods = {
        name: method
        for answerer in (BrowserTab, ExplorerWidget, *_panels(), ViewSession)
        for name, method in vars(answerer).items()
        if hasattr(method, "answers")
    }
    lines = [_interface(name, _fields(each)) for name, each in vars(messages).items() if is_typeddict(each)]
    questions = (f"{name}: {{ {' '.join(_parameters(method))} }};" for name, method in methods.items())
    answers = (f"{name}: {_spelled(get_type_hints(method)['return'])};" for name, method in methods.items())
    return "\n".join([*lines, _interface("Questions", questions), _interface("Answers", answers)])


def _panels():
    return map(type, ViewSession(explorer.load(explorer.example("mobile_block"))).panels)


def _interface(name, members):
    return "\n".join([f"interface {name} {{", *(f"  {each}" for each in members), "}"])


def _fields(message):
    for key, kind in get_type_hints(message).items():
        yield _member(key, kind, is_required=key in message.__required_keys__)


def _parameters(method):
    kinds = get_type_hints(method)
    _, *parameters = inspect.signature(method).parameters.values()
    for each in parameters:
        key = re.sub("_(.)", lambda found: found[1].upper(), each.name)
        yield _member(key, kinds[each.name], is_required=each.default is each.empty)


def _member(key, kind, is_required):
    return f"{key}{'' if is_required else '?'}: {_spelled(kind)};"


def _spelled(kind):
    origin, arguments = get_origin(kind), get_args(kind)
    if is_typeddict(kind):
        return kind.__name__
    if origin in (Union, UnionType):
        return " | ".join(map(_spelled, arguments))
    if origin is list or ... in arguments:
        return f"Array<{_spelled(arguments[0])}>"
    if origin is tuple:
        return f"[{', '.join(map(_spelled, arguments))}]"
    if origin is dict:
        return f"Record<string, {_spelled(arguments[1])}>"
    return _SCALARS[kind]
