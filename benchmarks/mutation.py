"""Measure the share of a random sample of mutants that the tests kill. It needs the `dev` and `mutation` extras.

python benchmarks/mutation.py --seed 1 --mutants 300    tests a new sample
python benchmarks/mutation.py survivors                 tests the last sample's survivors again
python benchmarks/mutation.py NAME...                   tests the named mutants, and takes patterns such as '*.drift.*'

`[tool.mutmut]` in pyproject.toml names the code and the tests. mutmut runs on a copy of the project in `.mutation/`.
It changes only the bodies of functions, so constants of modules and classes have no mutants.
"""

import argparse
import ast
import fnmatch
import io
import json
import os
import random
import shutil
import subprocess
import sys
from collections import Counter
from contextlib import redirect_stdout
from pathlib import Path

# mutmut has no command that lists mutants without testing them all. These imports are why its version is pinned.
from mutmut.__main__ import collect_source_file_mutation_data, create_mutants
from mutmut.configuration import config
from mutmut.mutation.diff_apply import get_diff_for_mutant
from mutmut.stats import status_by_exit_code
from mutmut.utils.file_utils import copy_src_dir

ROOT = Path(__file__).resolve().parents[1]
WORKSPACE = ROOT / ".mutation"
LAST_SAMPLE = WORKSPACE / "sample.json"
MIN_KILLED_SHARE = 0.9
# Every other status, such as "no tests", counts as survival. mutmut calls any crash or forced stop a segfault.
KILLED_STATUSES = {"killed", "timeout", "segfault"}
# mutmut skips a decorated function, unless its one decorator is of the first set. Those of the second set only wrap
# the function, so the copy can apply them by assignment, and then the function is mutated.
DECORATORS_THAT_MUTMUT_TAKES = {"staticmethod", "classmethod"}
WRAPPING_DECORATORS = {"property", "cached_property", "cache", "lru_cache", "contextmanager"}


def functions_of(source: str) -> list[tuple[ast.FunctionDef, bool]]:
    """Return each top-level function and method in order, and whether it belongs to a Protocol."""
    functions = []
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.FunctionDef):
            functions.append((statement, False))
        elif isinstance(statement, ast.ClassDef):
            is_protocol = any("Protocol" in ast.unparse(base) for base in statement.bases)
            functions += [(member, is_protocol) for member in statement.body if isinstance(member, ast.FunctionDef)]
    return functions


def decorator_names(function: ast.FunctionDef) -> list[str]:
    """Return the names of a function's decorators, without their modules or arguments."""
    return [ast.unparse(decorator).partition("(")[0].rpartition(".")[2] for decorator in function.decorator_list]


def apply_decorators_by_assignment(source: str) -> str:
    """Rewrite `@property def f(...)` as `def f(...)` and then `f = property(f)`, and likewise for other wrappers."""
    lines = source.split("\n")
    for function, _ in reversed(functions_of(source)):  # Editing from the end keeps the earlier line numbers right.
        names = decorator_names(function)
        if len(names) == 1 and names[0] in WRAPPING_DECORATORS:
            (decorator,) = function.decorator_list
            indent = " " * function.col_offset
            lines.insert(function.end_lineno, f"{indent}{function.name} = {ast.unparse(decorator)}({function.name})")
            del lines[decorator.lineno - 1 : decorator.end_lineno]
    return "\n".join(lines)


def skipped_functions(source: str) -> list[str]:
    """Return the names of the functions that mutmut skips, apart from stubs, which have nothing to mutate."""
    skipped = []
    for function, is_protocol in functions_of(source):
        names = decorator_names(function)
        is_decorated = len(names) > 1 or not set(names) <= DECORATORS_THAT_MUTMUT_TAKES
        is_stub = all(isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant) for line in function.body)
        if (is_decorated or is_protocol) and not is_stub:
            skipped.append(function.name)
    return skipped


def read_files(root: Path, names: list[Path]) -> dict[Path, bytes]:
    """Return the content of the named files and folders, by path from the root."""
    paths = [path for name in names for path in (root / name, *(root / name).rglob("*"))]
    files = [path for path in paths if path.is_file() and "__pycache__" not in path.parts]
    return {path.relative_to(root): path.read_bytes() for path in files}


def write_workspace_files(files: dict[Path, bytes]) -> None:
    for path, content in files.items():
        (WORKSPACE / path).parent.mkdir(parents=True, exist_ok=True)
        (WORKSPACE / path).write_bytes(content)


def prepare_workspace() -> None:
    """Copy the project to the workspace, and move there. The mutants are kept while the source is unchanged."""
    WORKSPACE.mkdir(exist_ok=True)
    os.chdir(WORKSPACE)
    shutil.copy(ROOT / "pyproject.toml", WORKSPACE)
    settings = config()

    sources = read_files(ROOT, settings.source_paths)
    for pattern in settings.only_mutate + settings.do_not_mutate:
        if not fnmatch.filter(map(str, sources), pattern):
            print(f"Warning: {pattern} in [tool.mutmut] matches no file.")
    for path in filter(settings.should_mutate, sources):
        source = apply_decorators_by_assignment(sources[path].decode())
        sources[path] = source.encode()
        for name in skipped_functions(source):
            print(f"Warning: mutmut cannot mutate {name} in {path}.")
    if sources != read_files(WORKSPACE, settings.source_paths):
        for folder in (settings.mutants_dir, *settings.source_paths):
            shutil.rmtree(folder, ignore_errors=True)
        write_workspace_files(sources)

    for path in settings.also_copy:  # mutmut never deletes its copy of a test that has been removed.
        shutil.rmtree(path, ignore_errors=True)
        shutil.rmtree(settings.mutants_dir / path, ignore_errors=True)
    write_workspace_files(read_files(ROOT, settings.also_copy))


def generate_mutants(jobs: int) -> dict[str, Path]:
    """Generate all the mutants, and return each one's source file by its name."""
    with redirect_stdout(io.StringIO()):  # mutmut prints the name of every file.
        copy_src_dir()
        create_mutants(jobs)
    mutants, _ = collect_source_file_mutation_data(mutant_names=[])
    return {name: Path(file_data.path) for file_data, name, _ in mutants}


def run_mutants(names: list[str], jobs: int) -> dict[str, str]:
    """Run the tests on the named mutants, and return each one's status."""
    command = [str(Path(sys.executable).with_name("mutmut")), "run", "--max-children", str(jobs), *names]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # Each core has a worker already.
    # Off a terminal, mutmut's progress is thousands of lines, so it is shown only if the run fails.
    is_quiet = not sys.stdout.isatty()
    result = subprocess.run(command, env=environment, capture_output=is_quiet, text=True, check=False)
    if result.returncode:
        print(result.stdout or "", result.stderr or "", sep="\n")
        sys.exit("mutmut failed. The tests in [tool.mutmut] must pass without any mutant.")
    mutants, _ = collect_source_file_mutation_data(mutant_names=names)
    return {name: status_by_exit_code[exit_code] for _, name, exit_code in mutants}


def load_last_sample(paths: dict[str, Path]) -> dict[str, dict[str, str]]:
    """Return the last sample's results, without the mutants whose code has changed since."""
    if not LAST_SAMPLE.exists():
        sys.exit("There is no earlier sample. Run `make mutation` first.")
    sample = json.loads(LAST_SAMPLE.read_text())
    current = {
        name: result
        for name, result in sample.items()
        if name in paths and get_diff_for_mutant(name, path=paths[name]) == result["diff"]
    }
    if len(current) < len(sample):
        print(f"Warning: {len(sample) - len(current)} mutants of the sample are left out, as their code has changed.")
    return current


def match_names(patterns: list[str], paths: dict[str, Path]) -> list[str]:
    names = set()
    for pattern in patterns:
        matches = fnmatch.filter(paths, pattern)
        if not matches:
            sys.exit(f"No mutant is named {pattern}.")
        names.update(matches)
    return sorted(names)


def survivors_of(results: dict[str, dict[str, str]]) -> list[str]:
    return sorted(name for name, result in results.items() if result["status"] not in KILLED_STATUSES)


def report(results: dict[str, dict[str, str]]) -> float:
    """Print each survivor's diff and a summary, and return the share that was killed."""
    survivors = survivors_of(results)
    for name in survivors:
        print(f"\n# {name}: {results[name]['status']}\n{results[name]['diff']}")
    n_killed = len(results) - len(survivors)
    share = n_killed / len(results)
    statuses = Counter(result["status"] for result in results.values())
    counts = ", ".join(f"{status}: {count}" for status, count in statuses.most_common())
    print(f"\nKilled {n_killed} of {len(results)} mutants, {share:.1%} ({counts}). {MIN_KILLED_SHARE:.0%} is required.")
    return share


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("only", nargs="*", metavar="NAME", help="the mutants to test, or `survivors`")
    parser.add_argument("--seed", type=int, default=0, help="the seed of the sample")
    parser.add_argument("--mutants", type=int, default=300, help="the size of the sample")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="the number of mutants to test at once")
    arguments = parser.parse_args()
    if arguments.mutants < 1:
        parser.error("--mutants must be at least 1.")
    sys.stdout.reconfigure(line_buffering=True)

    prepare_workspace()
    paths = generate_mutants(arguments.jobs)
    is_rerun = arguments.only == ["survivors"]
    results = {}
    if is_rerun:
        results = load_last_sample(paths)
        names = survivors_of(results)
    elif arguments.only:
        names = match_names(arguments.only, paths)
    else:
        names = random.Random(arguments.seed).sample(sorted(paths), min(arguments.mutants, len(paths)))

    print(f"Testing {len(names)} of the {len(paths):,} mutants in {len(set(paths.values()))} files.")
    if names:  # Given no names, mutmut would test every mutant.
        for name, status in run_mutants(names, arguments.jobs).items():
            results[name] = {"status": status, "diff": get_diff_for_mutant(name, path=paths[name])}
    if not results:
        sys.exit("Nothing is left of the last sample. Run `make mutation` for a new one.")
    if is_rerun or not arguments.only:
        LAST_SAMPLE.write_text(json.dumps(results, indent=1))
    sys.exit(0 if report(results) >= MIN_KILLED_SHARE else 1)


if __name__ == "__main__":
    main()
