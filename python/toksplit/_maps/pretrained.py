"""Finds what a name means: a file, a folder, or a model on the Hugging Face Hub."""

from __future__ import annotations

import errno
import os
import re
from pathlib import Path
from typing import Any

from toksplit._core import TokenMapError
from toksplit._extras import require
from toksplit._maps import Definition
from toksplit._maps.files import read_file, read_model

_HUB_OPTIONS = {"revision", "token", "cache_dir", "local_files_only"}
_HUB_ID = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*(?<!\.json)(?<!\.txt)", re.ASCII | re.IGNORECASE)


class _UnknownModelError(Exception):
    """The Hub does not tell a model that is absent from one that is private."""


def read_pretrained(name: str | os.PathLike[str], subfolder: str | None = None, **hub_options: Any) -> Definition:
    if unknown := hub_options.keys() - _HUB_OPTIONS:
        raise TypeError(f"from_pretrained() has no option {unknown.pop()!r}")
    path = Path(os.path.expanduser(name))
    if name and path.is_dir():
        folder = path / (subfolder or "")
        # A link that leads nowhere must fail, and not pass for a file that the model lacks.
        return read_model(str(folder), lambda file: folder / file if os.path.lexists(folder / file) else None)
    if name and path.exists():
        return read_file(path)
    if not isinstance(name, str) or not _HUB_ID.fullmatch(name):
        raise FileNotFoundError(errno.ENOENT, "No such local file or folder", os.fspath(name))
    return _read_from_hub(name, subfolder, hub_options)


def _read_from_hub(name: str, subfolder: str | None, options: dict[str, Any]) -> Definition:
    not_local = f"{name}: there is no such local file or folder"
    try:
        hub = require("huggingface_hub", extra="hub")
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f"{not_local}. If it is a model on the Hub, {error}", name=error.name) from None
    from huggingface_hub import constants, errors

    is_offline = options.get("local_files_only") or constants.HF_HUB_OFFLINE
    found: list[Path] = []

    def is_known_absent(file: str) -> bool:
        place = {"cache_dir": options.get("cache_dir"), "revision": options.get("revision")}
        return hub.try_to_load_from_cache(name, f"{subfolder}/{file}" if subfolder else file, **place) is not None

    def fetch(file: str) -> Path | None:
        try:
            found.append(Path(hub.hf_hub_download(name, file, subfolder=subfolder, **options)))
        except errors.LocalEntryNotFoundError as error:
            # Going on without a file that may exist would give a wrong map. A mirror answers with a bare 404.
            status = getattr(getattr(error.__cause__, "response", None), "status_code", None)
            if is_offline or status == 404 or is_known_absent(file):
                return None
            if status in (401, 403):
                raise _UnknownModelError from error
            raise ConnectionError(f"{not_local}, and the Hub did not give its {file}: {error.__cause__}") from error
        except errors.EntryNotFoundError:
            return None
        return found[-1]

    try:
        return read_model(name, fetch)
    except errors.GatedRepoError as error:
        raise TokenMapError(f"{name}: this model is gated. Accept its terms on the Hub, and pass a token") from error
    except errors.RevisionNotFoundError as error:
        raise TokenMapError(f"{name}: the model has no revision {options.get('revision')!r} on the Hub") from error
    except (errors.RepositoryNotFoundError, errors.HFValidationError, _UnknownModelError) as error:
        raise TokenMapError(f"{not_local}, and no such model on the Hub. A private one needs a token") from error
    except TokenMapError:
        if found:
            raise
        where = "in the Hub's cache, and the Hub is set to offline" if is_offline else "with tokenizer files on the Hub"
        raise TokenMapError(f"{not_local}, and no such model {where}") from None
