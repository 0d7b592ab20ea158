"""Generated token maps and texts. Each workload gives its tokens and some rows."""

import random
from collections.abc import Callable

Rows = tuple[list[str], list[str]]

LATIN = "eeeettaaooiinnsshhrdlcumwfgypbvk"
JAPANESE = "のにはをたがでてとしれさいあるすかなっ、日本語人大年東京時間ントスルー"
CONTROL = ["<|endoftext|>", "<|im_start|>", "<|im_end|>", *(f"<|reserved_{number}|>" for number in range(250))]


class Writer(random.Random):
    """Seeded text whose words have the skewed frequencies of a language."""

    def __init__(self, letters: str = LATIN, space: str = " ") -> None:
        super().__init__(0)
        words = ["".join(self.choices(letters, k=self.randint(1, 9))) for _ in range(3000)] + [".\n", ","]
        self.words = [word for rank, word in enumerate(reversed(words), 1) for _ in range(1 + 300 // rank)]
        self.space = space

    def text(self, words: int) -> str:
        return self.space.join(self.choices(self.words, k=self.randint(1 + words // 4, words * 7 // 4)))


def prose() -> Rows:
    writer = Writer()
    return CONTROL, [f"{writer.text(800)}<|endoftext|>" for _ in range(300)]


def chat() -> Rows:
    writer = Writer()
    turns = [("user", 25), ("assistant", 120)] * 1500
    emoji = [""] * 19 + [" 🙂"]
    return CONTROL, [
        f"<|im_start|>{role}\n{writer.text(size)}{writer.choice(emoji)}<|im_end|>\n" for role, size in turns
    ]


def japanese() -> Rows:
    writer, tokens = Writer(JAPANESE, ""), ["<｜user｜>", "<｜model｜>", "<｜end▁of▁turn｜>", "<think>", "</think>"]
    return tokens, [f"{tokens[turn % 2]}{writer.text(30)}{tokens[2]}" for turn in range(3000)]


def html() -> Rows:
    """Most tags are near misses."""
    writer, tokens = Writer(), ["<s>", "</s>", "<pad>", "<unk>", "<table>", "</table>", "<td>", "</td>", "<b>", "</b>"]
    tags = ["div", "div", "span", "span", "p", "a", "li", "strong", "section", "td", "b", "tbody"]

    def element(tag: str) -> str:
        attribute = writer.choice(["", f' class="{writer.text(1)}"'])
        return f"<{tag}{attribute}>{writer.text(6)}</{tag}>\n"

    return tokens, [f"<s>{''.join(map(element, writer.choices(tags, k=40)))}</s>" for _ in range(500)]


def timestamps() -> Rows:
    writer, times = Writer(), [f"<|{step * 0.02:.2f}|>" for step in range(1501)]

    def row() -> str:
        return "".join(f"{times[at]} {writer.text(9)}{times[at + 90]}" for at in sorted(writer.sample(range(1400), 8)))

    return [*times, "<|startoftranscript|>", "<|en|>"], [f"<|startoftranscript|><|en|>{row()}" for _ in range(2000)]


def words() -> Rows:
    """Tokens with no brackets."""
    writer, tokens = Writer(), ["USER:", "ASSISTANT:", "SYSTEM:", "### Response", "madeupword", "covid", "http://"]
    return tokens, [
        f"{writer.choice(tokens)} {writer.text(40)} {writer.choice(tokens)} {writer.text(40)}" for _ in range(3000)
    ]


def indents() -> Rows:
    """Runs of spaces as tokens, in code."""
    writer, tokens = Writer(), ["<|endoftext|>", *(" " * width for width in range(2, 25))]

    def lines() -> str:
        return "".join(f"{'    ' * writer.randrange(4)}{writer.text(3)}({writer.text(2)})\n" for _ in range(40))

    return tokens, [f"{lines()}<|endoftext|>" for _ in range(600)]


def audio_codes() -> Rows:
    writer, codes = Writer(), [f"<|s_{code}|>" for code in range(65536)]
    return [*codes, *CONTROL], [f"{writer.text(20)}{''.join(writer.choices(codes, k=200))}" for _ in range(1000)]


WORKLOADS: dict[str, Callable[[], Rows]] = {
    make.__name__: make for make in (prose, chat, japanese, html, timestamps, words, indents, audio_codes)
}
