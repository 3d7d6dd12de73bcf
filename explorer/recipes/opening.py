"""A new timeline with a recipe's decisions made."""

from explorer.errors import ExplorerError
from explorer.ir import Graph
from explorer.passes import pipeline
from explorer.recipes.recipe import Recipe
from explorer.recipes.replay import replay
from explorer.rewrite.options import Options
from explorer.rewrite.timeline import Timeline
from explorer.wording import counted, printable


def followed(graph: Graph, recipe: Recipe) -> tuple[Timeline, list[str]]:
    """The timeline at its start, and a sentence for each decision that does not fit the model."""
    timeline = Timeline(graph, pipeline(recipe.passes), Options(**recipe.options))
    return timeline, replay(timeline, recipe.decisions)


def followed_in_full(graph: Graph, recipe: Recipe) -> Timeline:
    timeline, unfit = followed(graph, recipe)
    if unfit:
        verb = "does" if len(unfit) == 1 else "do"
        lines = [f"{counted(len(unfit), 'decision')} {verb} not fit {graph.name}:", *(f"  {each}" for each in unfit)]
        if recipe.name:
            lines.append(f'Correct or remove each in {recipe.name}, or give it "optional": true.')
        raise ExplorerError(printable("\n".join(lines)))
    return timeline
