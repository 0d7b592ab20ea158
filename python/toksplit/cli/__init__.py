"""The `toksplit` command."""

from __future__ import annotations

import io
import os
import signal
import sys
from collections.abc import Sequence

from toksplit._core import printable
from toksplit.cli.arguments import parse
from toksplit.cli.commands import COMMANDS


def main(argv: Sequence[str] | None = None) -> int:
    """Returns 0 for success, 1 for a finding under --check, and 2 for an error."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    command, arguments = parse(sys.argv[1:] if argv is None else argv)
    signal.signal(signal.SIGTERM, _interrupt)
    status = 0
    try:
        status, text = COMMANDS[command](arguments)
        print(text, end="", flush=True)
    except BrokenPipeError:
        _discard_stdout()
    except KeyboardInterrupt as interrupt:
        # Dying of the signal tells a calling shell to stop too, and waits for no thread.
        number = interrupt.args[0] if interrupt.args else signal.SIGINT
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
    except (ValueError, OSError, ImportError, MemoryError) as error:
        print(f"toksplit: {printable(_describe(error), keep_layout=True)}", file=sys.stderr)
        _discard_stdout()
        return 2
    return status


def _interrupt(number: int, _frame: object) -> None:
    raise KeyboardInterrupt(number)


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error) or "out of memory"


def _discard_stdout() -> None:
    """Else Python's own flush at exit would fail again, and aloud."""
    sys.stdout = open(os.devnull, "w")  # noqa: SIM115
