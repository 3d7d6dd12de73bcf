"""Bounds on input, far above real models, past which a request is refused before memory is spent on it."""

MAX_NODES = 2_000_000
MAX_NESTING = 30
"""Subgraphs within subgraphs. Protobuf itself stops parsing a little deeper."""

MAX_MESSAGE_BYTES = 2**31 - 1
"""The most that one protobuf message can hold."""

MAX_DENSE_BYTES = 256 * 2**20
"""A sparse tensor that would take more than this when dense is kept as it is, and never read."""

DEFAULT_FOLD_LIMIT = 2**20
"""How many bytes one fold may add to a model, unless the user sets another limit."""

MAX_FOLD_LIMIT = 2**31

MAX_UPLOAD_BYTES = 2**30
"""The largest model that passes through a browser, into the app or out of it."""

MAX_LITERT_SECONDS = 60
"""How long LiteRT may take over one run of a model. A loop need never end."""
