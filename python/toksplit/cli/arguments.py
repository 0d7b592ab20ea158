"""The command line's grammar and its help."""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError, Namespace, RawDescriptionHelpFormatter
from collections.abc import Sequence

from toksplit._core import __version__

_SUMMARIES = {
    "tokens": "Show the tokens of a map, with their ids, flags and roles.",
    "split": "Highlight the tokens on a terminal, or else write the segments as JSON Lines.",
    "scan": "Count the tokens in a corpus, with examples.",
    "scrub": "Write a corpus again without its tokens.",
}
_EXAMPLES = {
    "tokens": ["tokens tokenizer.json", "tokens openai-community/gpt2"],
    "split": [
        "split tokenizer.json chat.txt",
        "split model/ chats.jsonl.gz --field 'messages[].content' -o segments.jsonl.zst",
    ],
    "scan": ["scan tokenizer.json corpus/", "scan model/ train.parquet --special --check --json"],
    "scrub": [
        "scrub tokenizer.json corpus/ --special -o clean/ --resume",
        "scrub model/ notes.txt --only '<|endoftext|>' --replacement ' '",
    ],
}


def parse(argv: Sequence[str]) -> tuple[str, Namespace]:
    parser = ArgumentParser(
        prog="toksplit",
        description="Find, count and remove a language model's special tokens.",
        epilog=_epilog([examples[0] for examples in _EXAMPLES.values()]),
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"toksplit {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in _SUMMARIES.items():
        command = commands.add_parser(
            name,
            help=summary,
            description=summary,
            epilog=_epilog(_EXAMPLES[name]),
            formatter_class=RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        command.add_argument("map", metavar="MAP", help="a token map file, a model folder, or a Hugging Face Hub id")
        if name != "tokens":
            _add_corpus_options(name, command)
    if not argv or argv[0] not in _SUMMARIES:
        parser.parse_args(argv)  # prints help or an error, and exits
    # Only a parser without subcommands lets files follow options.
    return argv[0], commands.choices[argv[0]].parse_intermixed_args(argv[1:])


def _add_corpus_options(name: str, command: ArgumentParser) -> None:
    add = command.add_argument
    add("files", metavar="FILE", nargs="*", default=["-"], help="files or folders (default: standard input, or -)")

    add = command.add_argument_group("input").add_argument
    field = "the text of a record, such as messages[].content (default: text; repeatable)"
    add("--field", metavar="PATH", action="append", help=field)
    add("--format", choices=["text", "jsonl", "json", "parquet"], help="where the file's name does not say")

    add = command.add_argument_group("tokens").add_argument
    add("--only", metavar="TOKEN", action="append", help="only this token (repeatable)")
    add("--special", action="store_true", help="only the tokens that the map marks as special")
    add("--all", action="store_true", help="every token, even those that may be ordinary text")

    add = command.add_argument_group("output").add_argument
    if name == "scan":
        add("-o", "--output", metavar="PATH", help="write the report to this file")
        add("--json", action="store_true", help="print one JSON object")
        add("--check", action="store_true", help="exit with 1 if any token is found")
    else:
        add("-o", "--output", metavar="PATH", help="a file, or a folder that mirrors the inputs; .gz and .zst compress")
        add("--resume", action="store_true", help="skip the outputs that are already complete")
    if name == "scrub":
        add("--replacement", metavar="TEXT", default="", help="what to put in each token's place")

    add = command.add_argument_group("where to run").add_argument
    add("--jobs", metavar="N", type=_job_count, help="threads (default: every core, or on Ray one for each file)")
    add("--ray", metavar="ADDRESS", help="run each file as a task on this Ray cluster; 'local' starts one")


def _job_count(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 4096:
        raise ArgumentTypeError("must be a number from 1 to 4096")
    return int(text)


def _epilog(examples: list[str]) -> str:
    lines = "".join(f"  toksplit {example}\n" for example in examples)
    return f"examples:\n{lines}\nexit status: 0 for success, 1 for a finding under --check, 2 for an error"
