"""Writes docs/passes.md and docs/target-passes.md from the passes themselves. Run it with `make docs`."""

from itertools import groupby
from pathlib import Path

import explorer
from explorer.passes.pipelines import PIPELINES
from explorer.render.diagram import schematic, side_by_side
from explorer.rewrite.definition import Phase
from explorer.targets.target import target_passes

PAGE = Path(__file__).parents[1] / "docs" / "passes.md"
TARGET_PAGE = PAGE.with_name("target-passes.md")
FAMILIES = {
    "fusion": "Into linear layers",
    "affine": "Affine chains",
    "recognition": "Recognising spelled-out ops",
    "attention": "Attention",
    "folding": "Constants and shapes",
    "layout": "Layout",
    "cleanup": "Clean-up",
    "lowering": "Lowering",
}
INTRODUCTION = """# The passes

<!-- Generated from the passes by `make docs`. -->

`simplify` runs every pass that makes a graph smaller, and keeps the model's opset, inputs and outputs. `lower` rewrites
for a back end. In the names, `conv` stands for any linear layer: a convolution of any kind, or a fully connected layer.
Each schematic is the pass's own step on its own example, and each list is the checklist of that step. On TFLite and
Circle models the engine also checks for fused activations and quantised tensors.
"""
TARGET_INTRODUCTION = """# The passes of a target

<!-- Generated from the passes by `make docs`. -->

These join the pipeline when a model is loaded with [a target](targets.md). `rewrite-explorer passes NAME` draws one.
"""
PHASES = {Phase.DECOMPOSE: "Decompositions", Phase.CONVERT: "Converters", Phase.FINISH: "For transposes that stay"}


def _family(definition):
    return type(definition).__module__.split(".")[2]


def _section(definition):
    pipelines = " and ".join(f"`{name}`" for name, members in PIPELINES.items() if type(definition) in members)
    step = explorer.load(definition.example_model(), definition).step()
    picture = "\n".join(line.rstrip() for line in side_by_side(*schematic(definition)).text(110).splitlines())
    checks = "\n".join(f"- {check.name}" for check in step.checks)
    parts = f"### {definition.name}", definition.identity, f"```text\n{picture}\n```", f"In {pipelines}. It checks:"
    return "\n\n".join([*parts, f"{checks}\n"])


def page():
    ordered = sorted(explorer.catalogue(), key=lambda each: list(FAMILIES).index(_family(each)))
    families = {FAMILIES[family]: list(members) for family, members in groupby(ordered, _family)}
    rows = [
        f"| {title} | {', '.join(f'[{p.name}](#{p.name})' for p in members)} |" for title, members in families.items()
    ]
    parts = [INTRODUCTION, "\n".join(["| Family | Passes |", "|---|---|", *rows, ""])]
    for title, members in families.items():
        parts += [f"## {title}\n", *map(_section, members)]
    return "\n".join(parts)


def target_page():
    parts = [TARGET_INTRODUCTION]
    for phase, members in groupby(target_passes(), lambda each: each.phase):
        parts += [f"## {PHASES[phase]}\n", *(f"### {each.name}\n\n{each.identity}\n" for each in members)]
    return "\n".join(parts)


if __name__ == "__main__":
    TARGET_PAGE.write_text(target_page(), encoding="utf-8")
    PAGE.write_text(page(), encoding="utf-8")
