"""What the calls do to the interpreter around them: its collector, its signals and its memory."""

import gc
import weakref

import pytest
from support import python
from toksplit import Splitter


@pytest.mark.parametrize("call", ["split(text)", "split_batch([text])", "split_columns([text])", "stream().feed(text)"])
def test_python_code_meets_no_half_filled_list(call):
    python(f"""if True:
        import gc, sys, toksplit
        splitter, text, seen = toksplit.Splitter(["<a>", "<b>"]), "x<a>y<b>z", []

        def walk(frame, event, argument):
            if event == "call":
                seen.append(frame)
                for found in gc.get_objects():
                    if type(found) is list:
                        list(found)

        sys.setprofile(walk)
        splitter.{call}
        sys.setprofile(None)
        assert seen
    """)


@pytest.mark.parametrize(
    "keep",
    [Splitter.stream, lambda s: s.spans("a"), lambda s: iter(s.spans("a")), lambda s: s.spans("a").starts],
    ids=["stream", "spans", "iterator", "column"],
)
def test_a_splitter_that_holds_its_own_result_is_collected(keep):
    class Holder(Splitter):
        pass

    holder = Holder(["a"])
    holder.result, alive = keep(holder), weakref.ref(holder)
    del holder
    gc.collect()
    assert alive() is None


@pytest.mark.linux("a cap on the address space")
@pytest.mark.parametrize(
    "call",
    [
        "scrub('<s>' * 2000, 'x' * 400_000)",
        "arrow.scrub(column, 'x' * 400_000)",
        "spans('a' * 60_000_000)",
        "spans('a.' * 60_000_000, threads=2)",
        "split('a' * 60_000_000)",
        "split_batch(['a' * 60_000_000])",
        "stream().feed('a' * 60_000_000)",
    ],
)
def test_a_result_that_does_not_fit_is_a_memory_error(call):
    shown = python(f"""if True:
        import pathlib, resource, pyarrow, toksplit
        splitter, column = toksplit.Splitter(["<s>", "a"]), pyarrow.array(["<s>"] * 2000)
        used = int(pathlib.Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + (400 << 20),) * 2)
        try:
            splitter.{call}
        except MemoryError:
            print(splitter.split("<s>"))
    """)
    assert shown == "[Token('<s>')]\n"


@pytest.mark.posix("setitimer")
@pytest.mark.parametrize(
    "call",
    [
        "plain.split_batch([row * 30] * 1_000_000)",
        "lower.split_batch([row] * 1_000_000)",
        "lower.split_columns([row] * 1_000_000, threads=2)",
        "plain.arrow.count(column)",
        "lower.arrow.spans(pyarrow.chunked_array([pyarrow.array([row])] * 20_000))",
    ],
)
def test_a_signal_stops_a_long_call(call):
    """Run to its end, each call would outlast the limit on the process."""
    shown = python(f"""if True:
        import signal, pyarrow, toksplit
        row, plain = "some words " * 100_000, toksplit.Splitter(["<s>"])
        lower = toksplit.Splitter([toksplit.Token("<s>", normalized=True)], normalizer={{"type": "Lowercase"}})
        view = pyarrow.array([row * 30], pyarrow.string_view())
        views = pyarrow.py_buffer(view.buffers()[1].to_pybytes()[:16] * 1_000_000)
        column = pyarrow.Array.from_buffers(view.type, 1_000_000, [None, views, *view.buffers()[2:]])
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        try:
            {call}
        except KeyboardInterrupt:
            print("stopped")
    """)
    assert shown == "stopped\n"
