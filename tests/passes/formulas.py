"""Reads the formula that a step prints as a person would, and works it out on the step's tensors."""

import re

import numpy as np

_PYTHON = {"×": "*", "−": "-", "⌊": "floor(", "⌋": ")", "√": "sqrt", "σ²": "variance", " mod ": " % "}
_FUNCTIONS = {
    "floor": lambda numbers: np.floor(numbers).astype(int),
    "sqrt": np.sqrt,
    "transpose": np.transpose,
    "reshape": np.reshape,
}


def is_in_words(formula):
    """Such as "1 keeps the length at that axis", or the name of an op that was folded."""
    body = _without_remark(formula).partition(",  where ")[0]
    return " = " not in body or bool(re.search(r"[a-z]{2} [a-z]{2}|y = [A-Za-z]\w+\(", body.replace("mod", "%")))


def evaluate(diff, change):
    """The tensor that the formula describes. Each line of its legend is checked on the way."""
    body, _, legend = _without_remark(diff.formula).partition(",  where ")
    names = _FUNCTIONS | _given_by(change) | {label: _wide(each) for label, each in diff.operands.items()}
    names["variance"] = names.get("σ²")
    for line in filter(None, legend.split(", ")):
        symbol, expression = line.split(" = ")
        defined = np.ravel(_worked_out(expression, names))
        np.testing.assert_allclose(names.setdefault(symbol, defined), defined, rtol=1e-6, err_msg=line)
    left, right = body.split(" = ")
    symbol, is_primed, letters = re.fullmatch(r"(\w+)(′?)(?:\[(.*)\])?", left).groups()
    if is_primed:
        names[symbol] = _wide(diff.before)
    if not letters:
        return _joined(right, names) if "‖" in right else _worked_out(right, names)
    if symbol == "b":
        return _bias(right, names, diff.after.shape)
    return _worked_out(right, names | _indices(letters, diff.after.shape))


def _without_remark(formula):
    return re.sub(r", now [A-Z]+$", "", formula)


def _wide(array):
    return array.astype(np.float64) if array.dtype.kind == "f" else array


def _given_by(change):
    """What a formula takes from the matched ops without showing it."""
    names = {}
    for node in reversed(change.nodes):
        constants = [_wide(value.array) for value in node.inputs if value.is_constant]
        if node.kind == "BatchNormalization":
            names |= dict(zip(("γ", "β", "μ", "σ²"), constants[-4:], strict=True))
            names["ε"] = node.attributes.get("epsilon", 1e-5)
        elif node.kind in ("Div", "Sub") and constants:
            names["divisor" if node.kind == "Div" else "subtrahend"] = constants[-1]
    weight = change.nodes[0].input(1)
    return names | ({"W": _wide(weight.array)} if weight and weight.is_constant else {})


def _indices(letters, shape):
    return dict(zip(letters.split(","), np.indices(shape, sparse=True), strict=True))


def _worked_out(expression, names):
    for written, python in _PYTHON.items():
        expression = expression.replace(written, python)
    with np.errstate(all="ignore"):
        return eval(expression, dict(names))


def _joined(expression, names):
    return np.concatenate([names[each] for each in expression.split(" ‖ ")], -1)


def _bias(expression, names, shape):
    """Σ runs over every letter but o. Gemm's bias may be one number, or a row for each row of the result."""
    rest, _, summand = expression.partition("Σ ")
    if summand:
        letters = re.match(r"W\[(.*?)\]", summand)[1]
        terms = _worked_out(summand, names | _indices(letters, names["W"].shape))
        names["total"] = np.einsum(f"{letters.replace(',', '')}->o", terms)
        rest += "total"
    return _worked_out(rest.replace("b[o]", "b"), names | {"o": np.arange(shape[-1] if shape else 1)})
