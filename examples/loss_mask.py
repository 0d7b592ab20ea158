"""An assistant-only loss mask, from `between` and a tokenizer's offsets."""

from toksplit import Splitter
from transformers import AutoTokenizer, PreTrainedTokenizerBase

IGNORED = -100


def assistant_labels(text: str, tokenizer: PreTrainedTokenizerBase, splitter: Splitter) -> list[int]:
    """Each token's id where the assistant wrote it, its closing token included, and IGNORED elsewhere."""
    answers = splitter.between(text, "<|im_start|>assistant\n", "<|im_end|>", include_close=True)
    encoding = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
    return [
        id if any(first < end and start < last for first, last in answers) else IGNORED
        for id, (start, end) in zip(encoding["input_ids"], encoding["offset_mapping"], strict=True)
    ]


if __name__ == "__main__":
    tokenizer = AutoTokenizer.from_pretrained("openai-community/gpt2")
    tokenizer.add_tokens(["<|im_start|>", "<|im_end|>"], special_tokens=True)
    turns = [("user", "Où est Zürich?"), ("assistant", "En Suisse 🇨🇭"), ("user", "Merci"), ("assistant", "De rien")]
    chat = "".join(f"<|im_start|>{role}\n{content}<|im_end|>\n" for role, content in turns)
    labels = assistant_labels(chat, tokenizer, Splitter.from_tokenizer(tokenizer))
    print(tokenizer.decode([id for id in labels if id != IGNORED]))
