"""Finds what a name means: a file, a folder, or a model on the Hugging Face Hub."""

import errno
import os
import re
from typing import Any

from toksplit._maps import Definition
from toksplit._maps.files import read_file, read_folder

_HUB_OPTIONS = {"revision", "token", "cache_dir", "local_files_only"}
_HUB_ID = r"(?ai)(\w[\w.-]*/)?\w[\w.-]*(?<!\.json)(?<!\.txt)(?<!\.gguf)(?<!\.model)(?<!\.gz)"


def read_pretrained(name: str | os.PathLike[str], subfolder: str | None = None, **hub_options: Any) -> Definition:
    if unknown := hub_options.keys() - _HUB_OPTIONS:
        raise TypeError(f"from_pretrained() has no option {unknown.pop()!r}")
    path = os.path.expanduser(os.fsdecode(name))
    if subfolder and os.path.isdir(path) and not os.path.isdir(path := os.path.join(path, subfolder)):
        raise FileNotFoundError(errno.ENOENT, "No such subfolder", path)
    if os.path.isdir(path):
        return read_folder(path)
    if os.path.exists(path):
        return read_file(path)
    if not isinstance(name, str) or not re.fullmatch(_HUB_ID, name):
        raise FileNotFoundError(errno.ENOENT, "No such local file or folder", os.fspath(name))
    from toksplit._maps.hub import read_from_hub

    return read_from_hub(name, subfolder, hub_options)
