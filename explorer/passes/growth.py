"""A rewrite must not buy one op with a much larger file."""

from collections.abc import Iterable

from explorer.rewrite import Decline, Match, Value
from explorer.wording import byte_size


def require_small_growth(m: Match, new_bytes: int, operands: Iterable[Value], what: str) -> str:
    """Those of `operands` that only the match reads go with it, and count against `new_bytes`."""
    freed = {v: v.tensor.nbytes for v in operands if v.is_constant and all(use in m.nodes for use in v.uses)}
    growth, limit = new_bytes - sum(freed.values()), m.options.fold_limit
    if growth > limit:
        raise Decline(
            f"{what} would grow the model by {byte_size(growth)}, and the limit is {byte_size(limit)}.",
            blame=m.root,
            remedy=f"To allow it, load the model with fold_limit={growth}.",
        )
    return f"It grows by {byte_size(growth)}." if growth > 0 else "It does not grow."
