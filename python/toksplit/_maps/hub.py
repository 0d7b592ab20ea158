"""A model's map files on the Hugging Face Hub, or in its cache."""

from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from toksplit._core import TokenMapError
from toksplit._extras import require
from toksplit._maps import ASK_THE_TOKENIZER, Definition, TokensElsewhereError
from toksplit._maps.files import NotCachedError, read_model


class _UnknownModelError(Exception):
    """The Hub does not tell a model that is absent from one that is private."""


def read_from_hub(name: str, subfolder: str | None, options: dict[str, Any]) -> Definition:
    not_local = f"{name}: there is no such local file or folder"
    try:
        hub = require("huggingface_hub", extra="hub")
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f"{not_local}. If it is a model on the Hub, {error}", name=error.name) from None
    from huggingface_hub import constants, errors

    is_offline = bool(options.get("local_files_only") or constants.HF_HUB_OFFLINE)
    repository = _Repository(hub, name, subfolder, options, is_offline)
    try:
        return read_model(name, repository.find)
    except errors.GatedRepoError as error:
        raise TokenMapError(f"{name}: this model is gated. Accept its terms on the Hub, and pass a token") from error
    except errors.RevisionNotFoundError as error:
        raise TokenMapError(f"{name}: the model has no revision {options.get('revision')!r} on the Hub") from error
    except (errors.RepositoryNotFoundError, errors.HFValidationError, _UnknownModelError) as error:
        raise TokenMapError(f"{not_local}, and no such model on the Hub. A private one needs a token") from error
    except TokenMapError as error:
        if repository.snapshot or isinstance(error, TokensElsewhereError):
            raise
        if is_offline:
            cause = f"no such model in the Hub's cache, and the Hub is set to offline: {error}"
        else:
            cause = f"no such model with tokenizer files on the Hub. If its tokens live in code, {ASK_THE_TOKENIZER}"
        raise TokenMapError(f"{not_local}, and {cause}") from None
    finally:
        repository.record_absences()


class _Repository:
    """Going on without a file that may exist would give a wrong map, so each one is fetched or known to be absent."""

    def __init__(self, hub: Any, name: str, subfolder: str | None, options: dict[str, Any], is_offline: bool) -> None:
        self._hub, self._name, self._options = hub, name, options
        self._folder = PurePosixPath(subfolder or "")
        self._place = {key: options.get(key) for key in ("cache_dir", "revision")}
        self._absent: list[str] = []
        self._is_offline = is_offline
        self.snapshot: Path | None = None
        """The cache's folder for this revision, once a file is found."""

    def find(self, pattern: str) -> list[str]:
        file = str(self._folder / pattern)
        if "*" not in pattern:
            return self._fetch(file)
        matches = [name for name in self._listing if fnmatchcase(name, file)]
        if matches and pattern == "*.gguf":
            raise TokensElsewhereError(
                f"{self._name}: its tokens are only in GGUF files, which are too large to fetch for them. "
                f"Pass the path of a local copy, such as ./{PurePosixPath(matches[0]).name}"
            )
        return [path for name in matches if PurePosixPath(name).parent == self._folder for path in self._fetch(name)]

    def record_absences(self) -> None:
        """`huggingface_hub` notes for offline use which files are absent, but not on a mirror's bare 404."""
        if self.snapshot:
            for file in self._absent:
                mark = self.snapshot.parents[1] / ".no_exist" / self.snapshot.name / file
                with suppress(OSError):
                    mark.parent.mkdir(parents=True, exist_ok=True)
                    mark.touch()

    def _fetch(self, file: str) -> list[str]:
        errors = self._hub.errors
        try:
            path = Path(self._hub.hf_hub_download(self._name, file, **self._options))
        except errors.LocalEntryNotFoundError as error:
            status = _status(error.__cause__)
            if status == 404:
                self._absent.append(file)
            if status == 404 or self._is_known_absent(file):
                return []
            if status in (401, 403):
                raise _UnknownModelError from error
            if self._is_offline:
                cause = f"its {file} is not in the Hub's cache, nor known to be absent. Load the model once online"
                raise NotCachedError(f"{self._name}: {cause}") from None
            raise self._not_given(file, error.__cause__) from error
        except errors.EntryNotFoundError:
            return []
        except errors.RepositoryNotFoundError, errors.RevisionNotFoundError, errors.HFValidationError:
            raise
        except Exception as error:  # The library lets its HTTP client's own errors through.
            raise self._not_given(file, error) from error
        self.snapshot = path.parents[file.count("/")]
        return [str(path)]

    def _is_known_absent(self, file: str) -> bool:
        is_marked = self._hub.try_to_load_from_cache(self._name, file, **self._place) is not None
        return is_marked or (self._cached_listing is not None and file not in self._cached_listing)

    @cached_property
    def _cached_listing(self) -> list[str] | None:
        """The library keeps the list of files when it downloads a whole model."""
        try:
            return [file.path for file in self._hub.get_cached_repo_tree(self._name, **self._place)]
        except self._hub.errors.CachedRepoTreeNotFoundError:
            return None

    @cached_property
    def _listing(self) -> list[str]:
        """The model's files. Where the Hub gives no list, those that the cache knows."""
        if not self._is_offline:
            # Some mirrors have no lists. The usual names have been answered for by now.
            with suppress(Exception):
                request = {key: self._options.get(key) for key in ("revision", "token")}
                return sorted(self._hub.list_repo_files(self._name, **request))
        cached = (self.snapshot / self._folder).glob("*") if self.snapshot else ()
        return sorted(self._cached_listing or (str(self._folder / path.name) for path in cached))

    def _not_given(self, file: str, cause: BaseException | None) -> ConnectionError:
        lead = f"{self._name}: there is no such local file or folder"
        return ConnectionError(f"{lead}, and the Hub did not give its {file}: {cause}")


def _status(error: BaseException | None) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)
