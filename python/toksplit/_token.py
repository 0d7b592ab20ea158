"""The object that stands for a token in every result."""

from functools import cache
from typing import Any, NamedTuple, NoReturn


class Flags(NamedTuple):
    """How a token matches."""

    lstrip: bool
    """It takes the whitespace before it."""
    rstrip: bool
    """It takes the whitespace after it."""
    single_word: bool
    """It does not match next to a word character."""
    normalized: bool
    """It is looked for in the normalized text, after the other tokens."""
    special: bool
    """The map calls it special. This changes no match."""


# A map has many tokens but few combinations of flags.
_shared_flags = cache(Flags)


class Token(str):
    """A token: a `str` that equals its content, with an `id` and `flags`.

    >>> token = Token("<mask>", id=4, lstrip=True)
    >>> token == "<mask>", token.id, token.flags.lstrip
    (True, 4, True)
    """

    __slots__ = ("flags", "id")

    id: int | None
    flags: Flags

    def __new__(
        cls,
        content: str,
        *,
        id: int | None = None,
        lstrip: bool = False,
        rstrip: bool = False,
        single_word: bool = False,
        normalized: bool = False,
        special: bool = True,
    ) -> Token:
        if not isinstance(content, str):
            raise TypeError(f"a token's content must be a str, not {type(content).__name__}")
        flags = (lstrip, rstrip, single_word, normalized, special)
        if not {True, False}.issuperset(flags):
            raise TypeError(f"a token's flags must be True or False, not {Flags(*flags)}")
        token = super().__new__(cls, content)
        object.__setattr__(token, "id", id)
        object.__setattr__(token, "flags", _shared_flags(*map(bool, flags)))
        return token

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("a Token is immutable")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError("a Token is immutable")

    def __repr__(self) -> str:
        return f"Token({super().__repr__()})"

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (str(self), self.id, *self.flags)


def _unpickle(content: str, id: int | None, *flags: bool) -> Token:
    """Stored pickles name this function, so it keeps its place and its arguments."""
    return Token(content, id=id, **Flags(*flags)._asdict())
