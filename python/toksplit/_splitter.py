"""Opens pickled splitters."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from toksplit import Splitter

_PICKLE_VERSION = 2


def _unpickle(cls: type[Splitter], blob: bytes) -> Splitter:
    """Stored pickles name this function, so it keeps its place and its arguments."""
    import json

    state = json.loads(blob)
    if state["version"] > _PICKLE_VERSION:
        raise ValueError("this splitter was pickled by a newer toksplit. Upgrade to open it")
    follows_v1 = state.get("follows_v1", False)
    return cls._build(state["tokens"], state["normalizer"], state["roles"], follows_v1, state["unselected"])
