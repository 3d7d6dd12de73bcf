import pytest
from hypothesis import given
from hypothesis import strategies as st

from explorer.errors import ModelError
from explorer.ir import Scope, Value, in_order, topological
from tests.ir.small_graphs import chain, node


@given(st.permutations(range(5)))
def test_a_chain_has_one_order(places):
    ops = list(chain(*["Neg"] * 5).ops.values())
    assert topological([ops[place] for place in places]) == ops


def test_a_node_moves_only_where_another_needs_it():
    scope = Scope("main")
    first, needed, last = (node("Neg", name, scope) for name in ("first", "needed", "last"))
    reader = node("Neg", "reader", scope, needed.output)
    assert topological([first, reader, last, needed]) == [first, needed, reader, last]
    assert in_order([last, reader, needed, first]) == [first, needed, last, reader]


def test_an_owner_comes_after_what_its_body_captures():
    scope, body = Scope("main"), Scope("body")
    owner, captured = node("If", "owner", scope, bodies=(body,)), node("Neg", "captured", scope)
    body.nodes[node("Neg", "inner", body, captured.output)] = None
    assert in_order([owner, captured]) == [captured, owner]


def test_a_cycle_is_refused_by_its_members():
    scope, back = Scope("main"), Value("back")
    one = node("Neg", "one", scope, back)
    back.producer = two = node("Neg", "two", scope, one.output, gives=back)
    with pytest.raises(ModelError, match="cycle through Neg one and Neg two,"):
        topological([node("Neg", "after", scope, one.output), one, two])
