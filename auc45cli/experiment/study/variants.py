"""The learners of a comparison: our algorithms, perhaps with flags of their own, and scikit-learn's."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from auc45cli.errors import UsageError, quoted, suggest_name
from auc45cli.keywords import OPTIONS, check_options
from auc45cli.learn.configure import LEARNING_OPTIONS, applies, configure
from auc45cli.options import Options

Algorithms: TypeAlias = str | Sequence[Any] | Mapping[str, Any]
Learner: TypeAlias = Any  # Our `Options`, or a scikit-learn classifier.


def learners_of(algorithms: Algorithms, shared: Options) -> dict[str, Learner]:
    """A shared option goes to the algorithms that have it. If none has, each gets it, and the first refuses."""
    named = _named(algorithms)
    if not named:
        raise UsageError("compare needs at least one algorithm.")
    ours = {name: _parsed(one) for name, one in named.items() if isinstance(one, str)}
    for name, one in named.items():
        if isinstance(one, type):
            raise UsageError(f"{one.__name__} is a class. Give an instance of it: {one.__name__}().")
        if name not in ours and not all(hasattr(one, method) for method in ("fit", "predict", "get_params")):
            raise UsageError(f"{quoted(name)} is neither an algorithm's name nor a scikit-learn classifier.")
    unused = {option for option in shared if not any(applies(option, own["algorithm"]) for own in ours.values())}
    for name, own in ours.items():
        taken = {
            option: value for option, value in shared.items() if applies(option, own["algorithm"]) or option in unused
        }
        named[name] = check_options(taken | own | {"jobs": 1})
        configure(named[name])
    return named


def _named(algorithms: Algorithms) -> dict[str, Any]:
    if isinstance(algorithms, Mapping):
        return {str(name): one for name, one in algorithms.items()}
    named: dict[str, Any] = {}
    for one in algorithms.split(",") if isinstance(algorithms, str) else algorithms:
        name = one.strip() if isinstance(one, str) else type(one).__name__
        if name in named and not isinstance(one, str):
            raise UsageError(f"There are two of {name}. Give the algorithms as a mapping, with a name for each.")
        named[name] = one
    return named


def _parsed(variant: str) -> dict[str, Any]:
    """As in `auc45:max-leaves=8:no-prune`."""
    algorithm, *flags = map(str.strip, variant.split(":"))
    own: dict[str, Any] = {"algorithm": OPTIONS["algorithm"].checked(algorithm)}
    for flag in flags:
        typed, has_value, value = flag.removeprefix("--").partition("=")
        name = typed.strip().replace("-", "_")
        if name not in LEARNING_OPTIONS:
            advice = suggest_name(typed, [one.replace("_", "-") for one in LEARNING_OPTIONS])
            raise UsageError(f"In {quoted(variant)}, {quoted(typed)} is no flag for learning. {advice}")
        if not has_value and OPTIONS[name].types != [bool]:
            raise UsageError(f"In {quoted(variant)}, {typed} needs a value, after an equals sign.")
        value = value.strip() if has_value else "true"
        own[name] = [*own.get(name, ()), value] if OPTIONS[name].is_repeatable else value
    return own
