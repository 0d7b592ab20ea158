"""Split text on a language model's special tokens, exactly where Hugging Face `tokenizers` would."""

from toksplit._core import Spans, Stream, TokenMapError, __version__
from toksplit._splitter import Splitter
from toksplit._token import Flags, Token

__all__ = ["Flags", "Spans", "Splitter", "Stream", "Token", "TokenMapError", "__version__"]
