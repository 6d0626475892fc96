"""auc45 learns one small, readable decision tree, rule list or scorecard that finds a rare class."""

from typing import TYPE_CHECKING, Any

from auc45cli.errors import Auc45Error, DataError, ModelError, UsageError

if TYPE_CHECKING:
    from auc45cli.api import Model, columns, compare, evaluate, load, train

__version__ = "2.3.0"
__all__ = [
    "Auc45Error",
    "DataError",
    "Model",
    "ModelError",
    "UsageError",
    "columns",
    "compare",
    "evaluate",
    "load",
    "train",
]


def __getattr__(name: str) -> Any:
    """Import the API on first use. The command line also imports this package, and must not wait for NumPy."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from auc45cli import api

    return getattr(api, name)
