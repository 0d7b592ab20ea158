"""What several test files need."""

import subprocess
import sys
from itertools import groupby

import tokenizers
from toksplit import Token

# A character that makes Python store a str at each width.
WIDTHS = {"ascii": "", "latin1": "ÿ", "ucs2": "界", "ucs4": "😀"}


def described(parts):
    """Parts in a form that tells a token from equal plain text."""
    return [(str(part),) if isinstance(part, Token) else part for part in parts]


def joined(parts):
    """`described`, with neighbouring plain parts joined."""
    runs = ((is_token, list(run)) for is_token, run in groupby(parts, lambda part: isinstance(part, Token)))
    return described(part for is_token, run in runs for part in (run if is_token else [run[0][:0].join(run)]))


def parts_around(text, spans):
    parts, at = [], 0
    for start, end, content in spans:
        parts += [text[at:start], (str(content),)]
        at = end
    return [part for part in (*parts, text[at:]) if part]


def segments(splitter, text):
    """The rows that `arrow.split` and the command line should give."""
    rows, at = [], 0
    for start, end, token in [*splitter.spans(text), (len(text), None, None)]:
        rows += [{"text": text[at:start], "is_token": False, "id": None, "start": at, "end": start}] * (at < start)
        if token:
            content = token.encode() if isinstance(text, bytes) else token
            rows.append({"text": content, "is_token": True, "id": token.id, "start": start, "end": end})
        at = end
    return rows


def in_bytes(text, spans):
    def size(at):
        return len(text[:at].encode("utf-8", "surrogatepass"))

    return [(size(start), size(end), content) for start, end, content in spans]


def streamed(splitter, chunks):
    stream = splitter.stream()
    return joined([part for chunk in chunks for part in stream.feed(chunk)] + stream.finish())


def reference(tokens, normalizer=None):
    """A `tokenizers.Tokenizer` that only finds these tokens."""
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel({"": 0}, unk_token=""))
    tokenizer.normalizer = normalizer
    tokenizer.add_tokens([tokenizers.AddedToken(str(token), **token.flags._asdict()) for token in tokens])
    return tokenizer


def reference_spans(tokenizer, texts):
    """For each text, the spans that a `reference` finds."""
    names = {id: token.content for id, token in tokenizer.get_added_tokens_decoder().items()}
    encodings = map(tokenizer.encode, texts)
    return [[(*span, names[id]) for span, id in zip(e.offsets, e.ids, strict=True) if id] for e in encodings]


def python(code, *arguments, **options):
    """The output of `code` in a new interpreter. It must succeed, and warn of nothing."""
    command = [sys.executable, "-W", "error", "-c", code, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout + done.stderr
    return done.stdout
