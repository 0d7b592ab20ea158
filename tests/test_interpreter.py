"""What the calls do to the interpreter around them: its collector, its signals and its memory."""

import gc
import weakref

import pytest
from support import python
from toksplit import Splitter


@pytest.mark.parametrize("call", ["split(text)", "split_batch([text])", "split_columns([text])", "stream().feed(text)"])
def test_python_code_meets_no_half_filled_list_and_no_paused_collector(call):
    python(f"""if True:
        import gc, sys, toksplit
        splitter, text, seen = toksplit.Splitter(["<a>", "<b>"]), "x<a>y<b>z", []

        def walk(frame, event, argument):
            if event == "call":
                seen.append(gc.isenabled())
                for found in gc.get_objects():
                    if type(found) is list:
                        list(found)

        sys.setprofile(walk)
        splitter.{call}
        sys.setprofile(None)
        assert seen and all(seen)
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
