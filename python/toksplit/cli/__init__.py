"""The `toksplit` command. It parses, calls and displays."""

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress

from toksplit import _core
from toksplit.cli.arguments import parse
from toksplit.cli.commands import COMMANDS
from toksplit.corpus import CorpusError

_REMEDIES = {
    "format": "Name the format with --format, or choose the files with --include",
    "fields": "Choose with --field",
    "skip_broken": "To pass over such lines, pass --skip-broken",
    "drop": "To leave out such records, pass --drop",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Returns 0 for success, 1 for a finding under --check, and 2 for an error."""
    # Collecting every module at exit takes as long as scanning 50 MB, and frees nothing that outlives the process.
    atexit.register(gc.freeze)
    _reserve_closed_descriptors()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    command, arguments = parse(sys.argv[1:] if argv is None else argv)
    status, received = 0, [signal.SIGINT.value]

    def interrupt(number: int, _frame: object) -> None:
        # Kept aside, because Ray raises an interruption of its own in place of this one.
        received.append(number)
        raise KeyboardInterrupt

    signal.signal(signal.SIGTERM, interrupt)
    try:
        status, text = COMMANDS[command](arguments)
        if text and sys.stdout is None:
            raise OSError("standard output is closed")
        print(text, end="", flush=True)
    except BrokenPipeError as error:
        _discard_stdout()
        # A reader that has seen enough is no error, unless the check never ended.
        if error.filename and getattr(arguments, "check", False):
            return 2
    except KeyboardInterrupt:
        # Dying of the signal tells a calling shell to stop too, and waits for no thread.
        signal.signal(received[-1], signal.SIG_DFL)
        signal.raise_signal(received[-1])
    except BaseException as error:  # Python's own status for one would be 1, which means "found"
        with suppress(OSError):
            print(f"toksplit: {_core.printable(_describe(error), keep_layout=True)}", file=sys.stderr)
        _discard_stdout()
        return 2
    return status


def _reserve_closed_descriptors() -> None:
    """Else a file that is opened later would take a closed one's place, and get what is meant for it."""
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if stream is None:
            os.open(os.devnull, os.O_RDWR)
    if sys.stderr is None:
        sys.stderr = open(os.devnull, "w")  # noqa: SIM115


def _describe(error: BaseException) -> str:
    if isinstance(error, CorpusError):
        return error.describe(_REMEDIES)
    if isinstance(error, _core.OrdinaryTokensError):
        remedy = "Scrub fewer with --markers, --special or --only TOKEN, or scrub them too with --all"
        return f"{str(error).splitlines()[0]}\n{remedy}"
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, ValueError | OSError | ImportError | MemoryError):
        return str(error) or "out of memory"
    if type(error).__name__ == "PanicException":
        return f"this is a bug: the core {_core.last_panic()}"
    from traceback import extract_tb

    frame = extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} at {frame.filename}:{frame.lineno}: {error}"


def _discard_stdout() -> None:
    """Else Python's own flush at exit would fail again, and aloud."""
    sys.stdout = io.StringIO()
