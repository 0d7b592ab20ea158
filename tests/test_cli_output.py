"""Where the command line writes, what survives a failure, and what a terminal shows."""

import bz2
import json
import lzma
import os
import signal
import sys
import time
import zlib
from compression import zstd

import pytest
from toksplit import Splitter
from toksplit.cli import commands, main

TEXT = b"a<|end|>b\n"


@pytest.mark.parametrize("repeats", [0, 200_000])
def test_the_ending_picks_the_compression(repeats, cli):
    cli.write("a.txt", b"".join(b"%d<|end|>\n" % number for number in range(repeats)))
    clean = cli.output("scrub", "a.txt", "--all")
    # All of these stop after the first member or frame.
    readers = {
        "b.GZ": zlib.decompressobj(31),
        "b.zst": zstd.ZstdDecompressor(),
        "b.xz": lzma.LZMADecompressor(),
        "b.bz2": bz2.BZ2Decompressor(),
    }
    for name, reader in readers.items():
        cli.output("scrub", "a.txt", "--all", "-o", name)
        assert (reader.decompress((cli.folder / name).read_bytes()), reader.eof) == (clean, True)


def test_a_folder_is_mirrored_and_resumed(cli):
    for name in ("in/a.txt", "in/deep/a.txt", "in/.hidden"):
        cli.write(name, TEXT)
    cli.output("scrub", "in", "--all", "-o", "in/out")
    assert cli.files("in/out") == ["a.txt", "deep/a.txt"]

    (cli.folder / "in/out/deep/a.txt").unlink()
    [report] = cli.records("scrub", "in", "--all", "-o", "in/out", "--resume", "--json")
    assert (report["files"], report["files_skipped"], (cli.folder / "in/out/deep/a.txt").read_text()) == (1, 2, "ab\n")

    cli.output("split", "in/a.txt", "in/deep/a.txt", "-o", "segments")
    assert cli.files("segments") == ["a.txt.jsonl", "deep/a.txt.jsonl"]
    assert "must name a folder" in cli.fails("split", "in", "-o", "all.jsonl")


@pytest.mark.posix("symbolic links")
def test_an_input_is_never_overwritten(cli):
    path = cli.write("in/a.txt", TEXT)
    (cli.folder / "link.txt").symlink_to(path)
    for source, target in [("in/a.txt", "in/../in/a.txt"), ("in", "in"), ("in/a.txt", "link.txt"), ("-", "map.json")]:
        assert "overwrite" in cli.fails("scrub", source, "--all", "-o", target)
    with path.open("r+b") as file:
        assert "overwrite" in cli.fails("scrub", "--all", "-o", "in/a.txt", stdin=file, input=None)
        assert "overwrite" in cli.fails("scrub", "in/a.txt", "--all", stdout=file)
    assert path.read_bytes() == TEXT


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
@pytest.mark.posix("signals")
def test_a_signal_leaves_no_partial_output(name, cli):
    number = signal.Signals[name]

    def allow_ctrl_c():  # a background job inherits it as ignored
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with cli.start("scrub", "--all", "-o", "out/a.txt", preexec_fn=allow_ctrl_c) as process:
        process.stdin.write(TEXT * 100_000)
        process.stdin.flush()
        while not cli.files("out"):
            time.sleep(0.01)
        process.send_signal(number)
        assert (process.wait(60), process.stderr.read()) == (-number, b"")
    assert [file.endswith(".partial") for file in cli.files("out")] == [True] * (number == signal.SIGKILL)
    cli.output("scrub", "--all", "-o", "out/a.txt", "--resume", input=TEXT)
    assert cli.files("out") == ["a.txt"]


@pytest.mark.posix("a cap on a file's size")
def test_a_full_disk_keeps_the_old_output(cli):
    import resource

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    old = cli.write("out/a.txt", "old")
    assert "a.txt: cannot write" in cli.fails(
        "scrub", "--all", "-o", "out/a.txt", input=TEXT * 100_000, preexec_fn=limit
    )
    assert (cli.files("out"), old.read_text()) == (["a.txt"], "old")


@pytest.mark.posix("/dev/stdout")
def test_a_device_is_written_and_not_replaced(cli):
    assert cli.output("scrub", "--all", "-o", "/dev/stdout", input=TEXT) == b"ab\n"
    with cli.write("log", "old\n").open("ab") as log:
        cli.output("scrub", "-o", "/dev/stdout", input=TEXT, stdout=log)
    assert (cli.folder / "log").read_text() == "old\nab\n"
    assert "not on pipes" in cli.fails("scrub", "log", "-o", "/dev/stdout", "--ray", "local")


def test_hits_have_standard_output_to_themselves(cli):
    status, out, err = cli.run("scan", "--hits", "-", "--check", input=TEXT)
    assert (status, "1 token, in 1 of 1 record" in err) == (1, True)
    assert json.loads(out) == {"file": "<stdin>", "record": 1, "line": 1, "field": None, "token": "<|end|>"}


@pytest.mark.parametrize(
    ("closed", "arguments", "status"),
    [
        (0, ["scan", "--check"], 2),
        (0, ["scan", "a.txt", "--check"], 1),
        (1, ["scan", "a.txt", "--check"], 2),
        (1, ["scrub", "a.txt"], 2),
        (1, ["scrub", "a.txt", "-o", "b.txt"], 0),
        (2, ["scrub", "a.txt", "-o", "b.txt"], 0),
        (2, ["scan", "absent.txt"], 2),
    ],
)
@pytest.mark.posix("preexec_fn")
def test_a_closed_standard_stream(closed, arguments, status, cli):
    cli.write("a.txt", TEXT)
    ended, _, err = cli.run(*arguments, preexec_fn=lambda: os.close(closed))
    assert (ended, "Traceback" in err) == (status, False)
    assert status or (cli.folder / "b.txt").read_text() == "ab\n"


def test_a_bug_is_not_a_finding(cli, monkeypatch, capsys):
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(sys, "stdout", sys.stdout)
    monkeypatch.setitem(commands.COMMANDS, "tokens", lambda _: Splitter([])._map.token(0))
    assert main(["tokens", "map.json"]) == 2
    assert "this is a bug: the core panicked at src" in capsys.readouterr().err


@pytest.mark.parametrize("command", [["split", "a.txt"], ["scan", "a.txt"], ["tokens"]])
@pytest.mark.posix("EPIPE")
def test_a_closed_pipe_ends_quietly(command, cli):
    cli.write("a.txt", TEXT * 100_000)
    reading, writing = os.pipe()
    os.close(reading)
    assert cli.run(*command, stdout=writing) == (0, None, "")
    os.close(writing)


def test_split_streams(cli):
    with cli.start("split") as process:
        process.stdin.write(b"hello<|end|>")
        process.stdin.flush()
        assert [json.loads(process.stdout.readline())["text"] for _ in range(2)] == ["hello", "<|end|>"]


def test_tokens(cli):
    cli.write("map.json", json.dumps({"added_tokens_decoder": {"12": {"content": "\x1b\n"}}, "eos_token": "<界>"}))
    assert cli.output("tokens").decode().splitlines() == [
        "id  token       kind    flags       roles",
        '12  "\\u{1b}\\n"  text    normalized',
        " -  <界>        marker  special     eos_token",
        "",
        "2 tokens",
    ]
    before, after = (
        Splitter.from_file(path)
        for path in (cli.folder / "map.json", cli.write("b.json", cli.output("tokens", "--json")))
    )
    assert after == Splitter(before.tokens)


def test_scan_table(cli):
    cli.write("a.txt", "clean\nclean\n\x1b[2J<|end|><|end|>\n<mask>")
    table = cli.output("scan", "a.txt").decode().replace(os.linesep, "\n")
    assert f"<|end|>      2  {'█' * 30}\n<mask>       1  {'█' * 15}\n" in table
    assert "3 tokens, in 2 of 4 records in 1 file (50.0%)" in table
    assert "a.txt:3: clean\\nclean\\n\\u{1b}[2J<|end|>" in table
    cli.output("scan", "a.txt", "-o", "report.txt")
    assert (cli.folder / "report.txt").read_text("utf-8") == table


@pytest.mark.posix("a pseudo-terminal")
def test_a_terminal_gets_highlights_and_no_control_characters_from_the_data(cli):
    cli.write("a.txt", "\x1b]0;x\x07\x9b <mask>\n")
    cli.write("a.jsonl", '{"text": "\\u001b<|end|>"}')
    plain = {"env": os.environ | {"NO_COLOR": "1"}}
    assert cli.on_terminal("split", "a.txt", **plain) == "\\u{1b}]0;x\\u{7}\\u{9b}\x1b[7m <mask>\\n\x1b[0m\n"
    assert cli.on_terminal("split", "a.jsonl", **plain) == "\x1b[2m1:\x1b[0m \\u{1b}\x1b[7m<|end|>\x1b[0m\n"
    assert cli.on_terminal("scrub", "a.txt", "--all") == "\\u{1b}]0;x\\u{7}\\u{9b} \n"


@pytest.mark.posix("a pseudo-terminal")
def test_a_terminal_gets_a_progress_bar(cli):
    cli.write("a.txt", TEXT)
    shown = cli.on_terminal("scrub", "a.txt", "--all", "-o", "b.txt")
    assert "B/s]" in shown
    assert shown.endswith("Wrote 1 file to b.txt, with 1 of 1 record scrubbed\n")


def test_joined_files_make_no_token(cli):
    for name, text in {"1.txt": "a<|e", "2.txt": "nd|>\n", "3.txt": "b"}.items():
        cli.write(name, text)
    assert cli.output("scrub", "--all", "1.txt", "2.txt", "3.txt") == b"a<|e\nnd|>\nb"


@pytest.mark.posix("symbolic links")
def test_links_in_a_folder(cli):
    cli.write("in/real/a.txt", TEXT)
    (cli.folder / "in/latest").symlink_to("real")
    (cli.folder / "in/real/loop").symlink_to("..")
    cli.output("scrub", "--all", "in", "-o", "out")
    assert cli.files("out") == ["latest/a.txt", "real/a.txt"]


def test_an_error_is_plain_text_and_no_more(cli):
    environment = os.environ | {"FORCE_COLOR": "1", "PYTHONDEVMODE": "1"}
    assert "\x1b" not in cli.fails("scan", "--jobs", "none", env=environment)
    assert len(cli.fails("scan", "absent.txt", env=environment).splitlines()) == 1
