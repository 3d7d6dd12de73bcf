"""Going straight to a step, to one of its matches, and to the end of a long list."""

import re

import pytest
from playwright.sync_api import expect

import explorer
from explorer.ui.notebook import as_mimebundle
from tests.browser.walkthrough import at, button, open_tab, panes, ready
from tests.view_models import crowded, scaled_layers


def test_a_step_is_typed_and_a_report_opens_at_its_address(tab, report_url):
    view, keys = tab.view(f"{report_url}#step=7"), tab.page.keyboard
    at(view, 7)
    view.get_by_title("Step number").click()
    keys.type("x\n")
    expect(view.get_by_role("textbox", name="Step number")).to_be_focused()
    keys.press("Escape")
    keys.type("g3\n")
    at(view, 3)
    expect(tab.page).to_have_url(re.compile("#step=3$"))
    tab.page.goto(f"{report_url}#step=999")
    at(view, ready(view))


@pytest.mark.parametrize("host", ["notebook", "app", "report"])
def test_matches_are_paged_with_their_activations_and_long_lists_open(show, host, tab):
    view = show(host, crowded(45))
    button(view, "Next match").click()
    numbers = view.get_by_role("tabpanel", name="Numbers")
    expect(numbers.locator(".term-title")).to_have_text(
        [re.compile(each) for each in ("Before", "After", "Difference")]
    )

    expect(numbers).to_contain_text("Both sides, run on")
    view.get_by_role("navigation").get_by_role("button", name="remove_identity").click()
    tab.page.keyboard.press("Shift+ArrowRight")
    pager, removed = view.locator(".pager"), panes(view)[0].locator(".node.removed")
    expect(pager).to_contain_text("match 1 of 42")
    position, first = view.get_attribute("data-position"), removed.get_attribute("data-name")
    button(view, "Later in this step").click()
    expect(pager).to_contain_text("match 2 of")
    expect(removed).not_to_have_attribute("data-name", first)
    expect(view.locator(".sentence")).to_contain_text(removed.get_attribute("data-name"))
    tab.page.keyboard.press(",")
    expect(removed).to_have_attribute("data-name", first)
    at(view, position)
    tab.page.keyboard.type("g0\n")
    at(view, 0)

    button(view, "Show all").click()
    declined = open_tab(view, "Declined")
    declined.get_by_role("button", name="Nothing else reads").first.click()
    button(declined, "and 5 more").click()
    expect(declined.locator(".members .match")).to_have_count(45)
    panes(view)[0].locator(".node.op", has_text="Conv").click()
    node = view.get_by_role("tabpanel", name="Node")
    button(node, "and 41 more").click()
    expect(button(node, "Mul")).to_have_count(45)


def test_a_long_list_in_a_notebook_opens_without_a_script(tab):
    steps = explorer.load(scaled_layers(53), "fuse_conv_mul").run().steps
    tab.page.set_content(as_mimebundle(steps)["text/html"])
    rows = tab.page.locator("tbody tr:visible")
    expect(rows).to_have_count(50)
    tab.page.get_by_text("and 3 more").click()
    expect(rows).to_have_count(53)
