"""The grouped Graph, search, and the ways from a node to its steps."""

from xml.etree import ElementTree

import pygraphviz
import pytest
from playwright.sync_api import expect

from tests.browser.walkthrough import at, button, exported, open_tab, ready
from tests.view_models import layered


def module(graph, name):
    return graph.locator(f'.node.module[data-name$="/{name}"]')


@pytest.mark.parametrize("host", ["notebook", "app", "report"])
def test_modules_open_and_tell_their_steps_and_search_finds_what_is_gone(show, host):
    view, is_live = show(host, layered()), host != "report"
    button(view, "End").click()
    at(view, ready(view))
    graph = open_tab(view, "Graph")
    expect(module(graph, "block.0–2")).to_contain_text("×3")
    expect(graph.locator(".node.op")).to_have_count(2)
    expect(graph.locator(".drawing")).to_contain_text("batch_size×4×6×8")
    module(graph, "block.0–2").click()
    expect(module(graph, "block.1")).to_contain_text("Identity")
    module(graph, "block.1").click()
    expect(graph.locator(".node.op", has_text="Softmax")).to_be_in_viewport()
    assert "Softmax" in "".join(ElementTree.parse(exported(view, "SVG", ".graph-head")).getroot().itertext())
    if is_live:
        assert b"Softmax" in pygraphviz.AGraph(exported(view, "DOT", ".graph-head")).draw(format="plain", prog="dot")
        button(graph, "Show it alone").click()
        expect(graph.locator(".trail b")).to_have_text("block.1")
    graph.get_by_role("listitem").filter(has_text="remove_identity").get_by_role("button").click()
    expect(view.locator(".caption .chip")).to_have_text("remove_identity")
    button(view, "End").click()
    at(view, ready(view))

    search = graph.get_by_role("searchbox")
    search.fill("image")
    expect(graph.locator(".results .match").first).to_have_text("Input image")
    search.fill("block.2.conv.weight")
    graph.get_by_role("button", name="Constant block.2.conv.weight").click()
    expect(graph.locator('.node.op.selected[data-name^="/block.2/conv"]')).to_be_in_viewport()
    search.fill("block.0/norm")
    graph.get_by_role("button", name="removed by step").click()
    node = view.get_by_role("tabpanel", name="Node")
    expect(view.locator(".caption .chip")).to_have_text("fuse_conv_mul")
    expect(node).to_contain_text("fuse_conv_mul removes it")
    fusion = view.get_attribute("data-position")
    button(view, "Start").click()
    at(view, 0)
    button(node, f"Step {fusion}").click()
    at(view, fusion)

    if is_live:
        button(open_tab(view, "Graph"), "Flat").click()
        expect(graph.locator(".node.op", has_text="Softmax")).to_have_count(3)
