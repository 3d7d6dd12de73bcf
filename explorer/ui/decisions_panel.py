"""Answers the view's requests to keep an op, and to save or open a recipe."""

import base64
from contextlib import suppress

from explorer.api import Explorer
from explorer.errors import ExplorerError
from explorer.passes import pipeline
from explorer.recipes.files import recipe_from, recipe_text
from explorer.recipes.recipe import Recipe
from explorer.recipes.recording import recipe_of
from explorer.recipes.replay import replay
from explorer.render.messages import Bypass, Followed, RecipeData
from explorer.render.view.outline import file_stem
from explorer.render.view.stage import bypass_data
from explorer.rewrite.options import Options
from explorer.ui.place import keeping_place
from explorer.ui.replies import answers

_SECONDS_TO_LOOK_AHEAD = 1


class DecisionsPanel:
    def __init__(self, explorer: Explorer) -> None:
        self._explorer = explorer
        self._told: set[str] = set()

    @answers
    def keep(self, name: str, is_kept: bool) -> str:
        with keeping_place(self._explorer):
            (self._explorer.keep if is_kept else self._explorer.release)(name)
        return f"No pass may take {name} now." if is_kept else f"The passes may take {name} again."

    @answers
    def bypass(self) -> Bypass | None:
        """The first step that gets round a skip and has not been told of yet. One that lies far ahead is missed."""
        with suppress(ExplorerError):  # The outline tells why the steps end.
            self._explorer.cursor.work_ahead(_SECONDS_TO_LOOK_AHEAD)
        for found in filter(None, map(bypass_data, self._explorer.timeline.steps)):
            if found["node"] not in self._told:
                self._told.add(found["node"])
                return found
        return None

    @answers
    def recipe(self) -> RecipeData:
        timeline = self._explorer.timeline
        name = f"{file_stem(timeline.graph.name)}.recipe.json"
        return {"name": name, "text": recipe_text(recipe_of(timeline)), "kept": sorted(timeline.kept)}

    @answers
    def follow(self, name: str, content: str, is_lenient: bool = False) -> Followed:
        """In place of the present decisions. Those stay if the recipe does not fit, unless the user insists."""
        try:
            recipe = recipe_from(base64.b64decode(content), name)
        except ExplorerError as error:
            return {"problems": [str(error)], "isOpen": False, "canInsist": False}
        present = recipe_of(self._explorer.timeline)
        with self._explorer.cursor.changing(), keeping_place(self._explorer):
            try:
                problems, can_insist = self._start(recipe), True
            except ExplorerError as error:
                problems, can_insist = [str(error)], False
            is_open = not problems or (is_lenient and can_insist)
            if not is_open:
                self._start(present)
        return {"problems": problems, "isOpen": is_open, "canInsist": can_insist}

    def _start(self, recipe: Recipe) -> list[str]:
        timeline = self._explorer.timeline
        timeline.restart(pipeline(recipe.passes), Options(**recipe.options))
        self._explorer.cursor.cut(0)
        return replay(timeline, recipe.decisions)
