"""Reading token maps: from files, from the Hub, and from live tokenizers.

Paths are strings, because importing `pathlib` takes longer than loading most maps.
"""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from toksplit._core import TokenMapError
from toksplit._token import Flags

Entry = dict[str, Any]
"""The arguments of one `Token`."""

Vocabulary = Callable[[list[str]], tuple[int, list[int | None]]]
"""Takes contents. Gives the size of a whole vocabulary, and its id for each of them."""

FLAGS = Flags._fields

TOKENIZER = "tokenizer.json"
CONFIG = "tokenizer_config.json"
SPECIAL_TOKENS = "special_tokens_map.json"
ADDED_TOKENS = "added_tokens.json"

ASK_THE_TOKENIZER = "load the tokenizer with its own library, and pass it to Splitter.from_tokenizer"


class TokensElsewhereError(TokenMapError):
    """A sound file that gives no tokens. A model's other files may still define them."""


class Definition(NamedTuple):
    """All that a splitter is made from."""

    origin: str
    tokens: list[Entry]
    normalizer: object
    roles: dict[str, str]
    skipped: Collection[str] = ()
    """The tokens that the tokenizer is set to treat as plain text."""
    follows_v1: bool = False
    """Whether the rules of `tokenizers` 1.x hold."""


class MapFile:
    """What one file says about tokens, kept apart by how much it says. A new one stands for an absent file."""

    def __init__(self) -> None:
        self.defined: list[Entry] = []
        """Tokens with their flags."""
        self.numbered: list[Entry] = []
        """Tokens of which only the id is given."""
        self.named: list[Entry] = []
        """Tokens that are special by being named. Each is also in one of the next three."""
        self.roles: dict[str, Entry | None] = {}
        self.grouped_roles: dict[str, Entry | None] = {}
        self.lists: dict[str, list[Entry]] = {}
        self.settings: dict[str, Any] = {}
        """The whole of a config."""
        self.normalized_by_default: set[str] = set()

        self.vocabulary: Vocabulary | None = None
        self.own_roles: dict[str, str] = {}
        """The roles that a file with a vocabulary gives to tokens that it defines."""
        self.claimed_ids: list[int | None] = []
        """The id that a `tokenizer.json` writes beside each of `defined`, which need not be the true one."""
        self.default_roles: dict[str, Entry] = {}
        """What `transformers` takes from this file for the roles that no other file fills."""
        self.is_sentencepiece = False
        self.normalizer: object = None
        self.follows_v1 = False

    @property
    def has_decoder(self) -> bool:
        """Whether this is a config of the newer kind, which holds what the older files did."""
        return "added_tokens_decoder" in self.settings
