"""Optional dependencies."""

import importlib
import sys
from typing import Any


def require(module: str, *, extra: str) -> Any:
    """Imports `module`, or says which extra brings it."""
    try:
        return sys.modules.get(module) or importlib.import_module(module)
    except ModuleNotFoundError as error:
        package = module.partition(".")[0]
        if (error.name or package).partition(".")[0] != package:
            raise
        raise ModuleNotFoundError(f"this needs {package}: pip install 'toksplit[{extra}]'", name=package) from None
