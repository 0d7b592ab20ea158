"""What an editor shows: docstrings, types and source."""

import ast
import doctest
import inspect
import pickle
from pathlib import Path

import pytest
import toksplit
from support import python
from toksplit import Flags, Splitter, Stream, Token, _core, corpus

ROOT = Path(__file__).resolve().parents[1]


@pytest.mark.parametrize("name", ["Spans", "Splitter", "Stream", "TokenMapError"])
def test_the_stub_repeats_the_docstrings_of_the_core(name):
    module = ast.parse(Path(_core.__file__).with_name("_core.pyi").read_text("utf-8"))
    [stub] = [node for node in module.body if isinstance(node, ast.ClassDef) and node.name == name]
    real = getattr(_core, name)
    assert ast.get_docstring(stub) == (real.__doc__ or None)
    # Of a call's overloads, the first holds the text.
    methods = {node.name: node for node in reversed(stub.body) if isinstance(node, ast.FunctionDef)}
    for method in (method for method in vars(real) if not method.startswith("_")):
        assert getattr(real, method).__doc__, method
        assert ast.get_docstring(methods[method]) == getattr(real, method).__doc__


@pytest.mark.parametrize("owner", [toksplit, _core.Splitter, Token, corpus], ids=lambda owner: owner.__name__)
def test_the_examples_in_docstrings(owner, in_copy):
    names = {"Splitter": Splitter, "Token": Token, "corpus": corpus}
    runner = doctest.DocTestRunner()
    for test in doctest.DocTestFinder().find(owner, globs=names):
        runner.run(test)
    assert (runner.failures, runner.tries > 0) == (0, True)


@pytest.mark.parametrize("kind", [Splitter, Token, Flags, corpus.Report, corpus.CorpusError])
def test_the_source_of_a_class_is_found(kind):
    assert inspect.getsource(kind).startswith(f"class {kind.__name__}(")


@pytest.mark.parametrize("owner", [Splitter, Splitter([]).arrow, Token, corpus, corpus.Report, corpus.CorpusError])
def test_annotations_can_be_evaluated(owner):
    """`inspect.signature` evaluates them, and datasets and Ray call it on the functions that they are given."""
    calls = inspect.getmembers(owner, lambda member: inspect.isfunction(member) or inspect.ismethod(member))
    public = [call for name, call in calls if not name.startswith("_") or name in ("__new__", "__init__")]
    assert [inspect.signature(call) for call in public]


def test_a_splitter_is_pickled_under_its_released_names():
    assert pickle.dumps(Splitter([]), 0).startswith(b"ctoksplit._splitter\n_unpickle\np0\n(ctoksplit\nSplitter\n")


def test_a_stream_can_be_declared_at_run_time():
    assert Stream[bytes].__origin__ is Stream


def test_the_types_of_the_calls():
    pytest.importorskip("mypy")
    python("from mypy.main import main; main()", "tests/typed_calls.py", cwd=ROOT)
