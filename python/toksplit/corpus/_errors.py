"""From the core's faults to exceptions that name the file."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from toksplit import _core

_REMEDIES = {
    "format": "Name the format with format=, or choose the files with include=",
    "fields": "Choose with fields=",
    "skip_broken": "To pass over such lines, pass skip_broken=True",
    "drop": "To leave out such records, pass drop=True",
}


class CorpusError(ValueError):
    """Bad data. `file` and `line` say where, and each is `None` if the fault has no such place."""

    def __init__(self, cause: str, file: str | None = None, line: int | None = None, remedy: str | None = None) -> None:
        super().__init__(cause, file, line, remedy)
        self.cause, self.file, self.line = cause, file, line
        self.remedy = remedy
        """The keyword of an option that bears on the fault."""

    def __str__(self) -> str:
        return self.describe(_REMEDIES)

    def describe(self, remedies: dict[str, str]) -> str:
        """The message, with a front end's own words for the remedy."""
        place = "" if self.file is None else f"{self.file}:{self.line}: " if self.line else f"{self.file}: "
        return place + self.cause + (f". {remedies[self.remedy]}" if self.remedy else "")


@contextmanager
def naming_files(names: Callable[[int | None], tuple[str | None, str | None]]) -> Iterator[None]:
    """`names` gives the input and the output of the file with an index."""
    try:
        yield
    except _core.FileFault as fault:
        index, side, line, cause, remedy = fault.args
        source, target = names(index)
        if side == "data":
            raise CorpusError(cause, source, line, remedy) from None
        if not isinstance(cause, OSError):
            raise cause from None
        why = cause.strerror or str(cause)
        if side == "read":
            raise OSError(cause.errno, why, source) from None
        raise OSError(cause.errno, f"cannot write: {why}", target) from None
