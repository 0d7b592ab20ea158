"""The command line's grammar and its help."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace, RawDescriptionHelpFormatter
from collections.abc import Sequence
from functools import partial
from typing import Any

from toksplit._core import __version__, all_formats
from toksplit.cli.display import terminal_columns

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
    "scan": ["scan tokenizer.json corpus/", "scan model/ train.parquet --check --hits hits.jsonl"],
    "scrub": [
        "scrub tokenizer.json corpus/ --markers -o clean/ --resume",
        "scrub model/ s3://bucket/raw/ --markers --drop -o s3://bucket/clean/",
        "scrub model/ notes.txt --only '<|endoftext|>' --replacement ' '",
    ],
}


def parse(argv: Sequence[str]) -> tuple[str, Namespace]:
    """Builds only the named command's parser, to start sooner. With no subcommands, it lets files follow options."""
    if not argv or argv[0] not in _SUMMARIES:
        _overview().parse_args(argv)  # prints help or an error, and exits
    name = argv[0]
    # Every argument is in a group, even --help. For any other, Python 3.14 imports its colours, which takes 10 ms.
    command = _parser(f"toksplit {name}", _SUMMARIES[name], _EXAMPLES[name], add_help=False)
    command.usage = "%(prog)s [options] MAP" + " [FILE ...]" * (name != "tokens")
    add = command.add_argument_group("arguments").add_argument
    add("map", metavar="MAP", help="a token map file, a model folder, or a Hugging Face Hub id")
    if name == "tokens":
        add("--json", action="store_true", help="print a list that loads as a map again")
    else:
        files = "files, folders, globs or URLs (default: standard input, or -)"
        add("files", metavar="FILE", nargs="*", default=["-"], help=files)
        _add_corpus_options(name, command)
    add("-h", "--help", action="help", help="show this help message and exit")
    return name, command.parse_intermixed_args(argv[1:])


def _overview() -> ArgumentParser:
    summary = "Find, count and remove a language model's special tokens."
    parser = _parser("toksplit", summary, [examples[0] for examples in _EXAMPLES.values()])
    parser.add_argument("--version", action="version", version=f"toksplit {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in _SUMMARIES.items():
        commands.add_parser(name, help=summary)
    return parser


def _parser(name: str, summary: str, examples: list[str], *, add_help: bool = True) -> ArgumentParser:
    lines = "".join(f"  toksplit {example}\n" for example in examples)
    return ArgumentParser(
        name,
        description=summary,
        epilog=f"examples:\n{lines}\nexit status: 0 for success, 1 for a finding under --check, 2 for an error",
        formatter_class=partial(RawDescriptionHelpFormatter, width=terminal_columns() - 2),
        add_help=add_help,
        allow_abbrev=False,
        suggest_on_error=True,
        color=False,  # Python 3.14 would colour a redirected standard error whenever standard output is a terminal.
    )


def _add_corpus_options(name: str, command: ArgumentParser) -> None:
    def repeatable(flag: str, metavar: str, summary: str, **options: Any) -> None:
        add(flag, metavar=metavar, action="append", default=[], help=f"{summary} (repeatable)", **options)

    add = command.add_argument_group("input").add_argument
    default = "text" if name == "split" else "every string"
    repeatable("--field", "PATH", f"read only this text of a record, such as messages[].content; default: {default}")
    add("--format", choices=[format.name for format in all_formats()], help="where the file's name does not say")
    repeatable("--include", "GLOB", "within folders, read only the files that match")
    add("--skip-broken", action="store_true", help="pass over broken lines of JSON Lines or CSV, and count them")

    add = command.add_argument_group("tokens").add_argument
    markers = "only the tokens that steer a model: special ones, and those with brackets or bars"
    add("--markers", action="store_true", help=markers + " (default)" * (name == "scan"))
    add("--special", action="store_true", help="only the tokens that the map marks as special")
    add("--all", action="store_true", help="every token, even those that may be ordinary text")
    repeatable("--only", "TOKEN", "only this token")
    repeatable("--except", "TOKEN", "leave this token out", dest="excepted")
    repeatable("--token", "TEXT", "add this token")
    repeatable("--map", "MAP", "add the tokens of another map", dest="other_maps")

    add = command.add_argument_group("output").add_argument
    if name == "scan":
        add("-o", "--output", metavar="PATH", help="write the report to this file")
        add("--hits", metavar="PATH", help="write a line of JSON for each occurrence; - is standard output")
        add("--json", action="store_true", help="print the report as one JSON object")
        add("--check", action="store_true", help="exit with 1 if any token is found")
    else:
        output = "a file, or a folder that mirrors the inputs; .gz, .zst, .xz and .bz2 compress"
        add("-o", "--output", metavar="PATH", default="-", help=output)
        add("--resume", action="store_true", help="skip the outputs that were made from the same input in the same way")
    if name == "scrub":
        add("--replacement", metavar="TEXT", default="", help="what to put in each token's place")
        add("--escape", action="store_true", help="keep each marker, with a space after its first character")
        add("--drop", action="store_true", help="leave out each record that holds a token")
        add("--json", action="store_true", help="with -o, print the report as one JSON object")

    add = command.add_argument_group("where to run").add_argument
    add("--jobs", metavar="N", type=_job_count, help="threads (default: every core, or on Ray one for each task)")
    add("--ray", metavar="ADDRESS", help="run the files as tasks on this Ray cluster; 'local' starts one")


def _job_count(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 4096:
        raise ArgumentTypeError("must be a number from 1 to 4096")
    return int(text)
