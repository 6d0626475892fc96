"""This module parses the algorithms of a comparison.

Each is either a scikit-learn classifier or a variant. A variant is the name of one of our algorithms, followed by any
flags that apply to it alone, as in `auc45:max-leaves=8:no-prune`.
"""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from auc45cli.errors import UsageError, quoted, suggest_name
from auc45cli.keywords import OPTIONS, check_options
from auc45cli.learn.configure import LEARNING_OPTIONS, applies, configure
from auc45cli.options import Options

# A user gives variants with commas between them, or a list of variants and classifiers, or a mapping from names.
Algorithms: TypeAlias = str | Sequence[Any] | Mapping[str, Any]
Estimator: TypeAlias = Any  # This is a scikit-learn classifier or pipeline. scikit-learn has no type annotations.
OptionsOrEstimator: TypeAlias = Options | Estimator


def parse_algorithms(algorithms: Algorithms, shared_options: Options) -> dict[str, OptionsOrEstimator]:
    """Return each algorithm by name: a variant as its checked options, and a classifier as it was given.

    A shared option goes to the variants to which it applies. If it applies to none, it goes to all of them, so that
    `configure` refuses it and says which algorithms take it.
    """
    by_name = _name_algorithms(algorithms)
    if not by_name:
        raise UsageError("compare needs at least one algorithm.")
    variants = {name: _parse_variant(text) for name, text in by_name.items() if isinstance(text, str)}
    for name, algorithm in by_name.items():
        if name not in variants:
            _check_estimator(name, algorithm)

    unused_options = {
        option
        for option in shared_options
        if not any(applies(option, variant["algorithm"]) for variant in variants.values())
    }
    for name, variant in variants.items():
        inherited_options = {
            option: value
            for option, value in shared_options.items()
            if applies(option, variant["algorithm"]) or option in unused_options
        }
        # The folds run in parallel, so each training gets one thread.
        by_name[name] = check_options(inherited_options | variant | {"jobs": 1})
        configure(by_name[name])  # This refuses bad options before any set is read.
    return by_name


def _name_algorithms(algorithms: Algorithms) -> dict[str, Any]:
    """Return the algorithms by name. Unless a mapping names them, a variant has its text and a classifier its class."""
    if isinstance(algorithms, Mapping):
        return {str(name): algorithm for name, algorithm in algorithms.items()}
    if isinstance(algorithms, str):
        algorithms = algorithms.split(",")
    by_name: dict[str, Any] = {}
    for algorithm in algorithms:
        name = algorithm.strip() if isinstance(algorithm, str) else type(algorithm).__name__
        if name in by_name and not isinstance(algorithm, str):
            raise UsageError(f"There are two of {name}. Give the algorithms as a mapping, with a name for each.")
        by_name[name] = algorithm
    return by_name


def _check_estimator(name: str, estimator: Estimator) -> None:
    """Raise UsageError unless the object has the methods of a scikit-learn classifier, and is not itself a class."""
    if isinstance(estimator, type):
        raise UsageError(f"{estimator.__name__} is a class. Give an instance of it: {estimator.__name__}().")
    if not all(hasattr(estimator, method) for method in ("fit", "predict", "get_params")):
        raise UsageError(f"{quoted(name)} is neither an algorithm's name nor a scikit-learn classifier.")


def _parse_variant(variant: str) -> dict[str, Any]:
    """Return the options that a variant gives. The values of its flags are still text."""
    algorithm, *flags = map(str.strip, variant.split(":"))
    options: dict[str, Any] = {"algorithm": OPTIONS["algorithm"].check(algorithm)}
    for flag in flags:
        typed_name, equals_sign, value = flag.removeprefix("--").partition("=")
        name = typed_name.strip().replace("-", "_")
        if name not in LEARNING_OPTIONS:
            advice = suggest_name(typed_name, [option.replace("_", "-") for option in LEARNING_OPTIONS])
            raise UsageError(f"In {quoted(variant)}, {quoted(typed_name)} is not a flag for learning. {advice}")
        if not equals_sign and OPTIONS[name].types != [bool]:
            raise UsageError(f"In {quoted(variant)}, {typed_name} needs a value, after an equals sign.")
        value = value.strip() if equals_sign else "true"
        if OPTIONS[name].is_repeatable:
            options.setdefault(name, []).append(value)
        elif OPTIONS[name].check(options.setdefault(name, value)) != OPTIONS[name].check(value):
            values = f"{quoted(options[name])} and {quoted(value)}"
            raise UsageError(
                f"In {quoted(variant)}, {typed_name} takes one value, but is given {values}. "
                "To compare them, give each its own variant, with a comma between the two."
            )
    return options
