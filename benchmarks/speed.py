"""This script measures the time and peak memory of whole processes on seeded data, for auc45 and other libraries.

python benchmarks/speed.py [JOB ...] [--ours] [--folder DIR]
"""

import argparse
import compileall
import os
import statistics
import subprocess
import sys
import threading
import time
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
AUC45 = str(Path(sys.executable).with_name("auc45"))
WEKA = Path(os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar"))
SHAPES = ["nominal", "missing", "balanced", "rare", "20-classes", "2000-columns", "10000-categories", "noise", "deep"]
SHAPES += ["1500-columns"]
SHAPES += ["fars", "hiva", "sylva"]  # These three are real data sets.
MAX_PEER_SLOWDOWN = 10  # On the shapes, another library is stopped once it has taken this many times as long as auc45.
MAX_SECONDS = 3600


class Measurement(NamedTuple):
    """A Measurement holds the wall-clock time and the peak resident memory of one process."""

    seconds: float
    megabytes: float


def jobs(folder):
    """Return a function for each job, which gives its commands by name. The others are compared with the first.

    A table is written to the folder only when a job first needs it.
    """

    def data(name, suffix="csv"):
        """Return a table's path. It is written under another name first, so that a partial file is never used."""
        path = folder / f"{name}.{suffix}"
        if not path.exists():
            partial_path = folder / f"part.{suffix}"
            subprocess.run([sys.executable, HERE / "shapes.py", name, partial_path], check=True)
            partial_path.rename(path)
        return path

    def peers(path, *names):
        """Return the commands that train other libraries on a file."""
        return {name: [sys.executable, HERE / "peer.py", name, path] for name in names}

    def j48(name, *flags):
        """Return the command that trains Weka's J48, or no command if Weka is not installed."""
        command = ["java", "-Xmx16g", "-cp", WEKA, "weka.classifiers.trees.J48", *flags, "-t"]
        return {"J48": [*command, data(name, "arff")]} if WEKA.exists() else {}

    def train(name, *flags, suffix="csv"):
        """Return the command that trains auc45 on a table."""
        return [AUC45, "train", data(name, suffix), *flags]

    def shape(name):
        """Return the commands that train auc45 and three other libraries on a table."""
        return {"auc45": train(name)} | peers(data(name), "ydf", "sklearn", "lightgbm")

    def predict():
        """Train two models, and return the commands that predict a million rows with them."""
        ours = folder / "model.json"
        theirs = folder / "model.pickle"
        rows = data("million")
        measure(train("100k", "-m", ours))
        measure([*peers(data("100k"), "sklearn")["sklearn"], theirs])
        return {
            "auc45": [AUC45, "predict", rows, "-m", ours],
            "sklearn": [sys.executable, HERE / "peer.py", "sklearn_predict", rows, theirs],
        }

    return {
        "small": lambda: {"auc45": train("small")} | peers(data("small"), "sklearn") | j48("small"),
        "million": lambda: shape("million") | {"auc45, ARFF": train("million", suffix="arff")},
        "c45": lambda: {"auc45": train("million", "-a", "c45")} | j48("million", "-no-cv"),
        "c45-100k": lambda: (
            {"auc45": train("100k", "-a", "c45"), "auc45 --rule-list": train("100k", "-a", "c45", "--rule-list")}
            | j48("100k", "-no-cv")
        ),
        "many-classes": lambda: (
            {"auc45": train("100-classes"), "auc45, 256 classes": train("256-classes")}
            | peers(data("100-classes"), "ydf")
        ),
        "baselines": lambda: (
            peers(data("million-by-10"), "ydf")
            | {
                f"auc45, {name}": train("million-by-10", "-a", name)
                for name in ("auc45-paper", "c45-cost", "id3", "gini")
            }
        ),
        "blending": lambda: {f"auc45, {name}": train("40%-missing", "-a", name) for name in ("c45", "c45-cost")},
        "spellings": lambda: {f"auc45, {name}": train(name) for name in ("plain", "line-breaks", "decimal-commas")},
        "sparse": lambda: {f"auc45, {suffix}": train("sparse", suffix=suffix) for suffix in ("csv", "arff")},
        "deep-id3": lambda: {"auc45": train("deep", "-a", "id3")} | peers(data("deep"), "sklearn"),
        "ten-million": lambda: {"auc45": train("ten-million")},
        "predict": predict,
        "scorecard-5k": lambda: {
            f"auc45, {name}": train("5k", "-a", name) for name in ("scorecard", "auc45-distilled")
        },
        "scorecard": lambda: {"auc45": train("million", "-a", "scorecard")} | peers(data("million"), "ydf"),
        "distilled": lambda: {f"auc45, {name}": train(name, "-a", "auc45-distilled") for name in ("5k", "million")},
    } | {name: lambda name=name: shape(name) for name in SHAPES}


def measure(command, limit=None):
    """Run a command once, and return its Measurement, or None if it was stopped after `limit` seconds."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    timer = threading.Timer(limit or MAX_SECONDS, process.kill)
    timer.start()
    _, status, usage = os.wait4(process.pid, 0)
    stopped = timer.finished.is_set()
    timer.cancel()
    if status and not stopped:
        raise SystemExit(f"Failed: {' '.join(map(str, command))}")
    return None if status else Measurement(time.perf_counter() - start, usage.ru_maxrss / 1024)


def median_run(command, limit):
    """Return a command's median Measurement, or None if it was stopped. Quick commands are noisier, so run more."""
    first = measure(command, limit)
    if first is None:
        return None
    if first.seconds < 1.5:
        n_more_runs = 8
    elif first.seconds < 4:
        n_more_runs = 2
    else:
        n_more_runs = 0
    runs = [first, *(measure(command) for _ in range(n_more_runs))]
    return Measurement(statistics.median(run.seconds for run in runs), statistics.median(run.megabytes for run in runs))


def main():
    """Run the chosen jobs, or all of them, and print a line for each command."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("jobs", nargs="*")
    parser.add_argument("--ours", action="store_true", help="leave the other libraries out")
    parser.add_argument("--folder", type=Path, default=HERE.parent / "build" / "bench", help="where tables are kept")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    # An installed package has bytecode, so compiling it must not count towards the first job.
    compileall.compile_dir(find_spec("auc45cli").submodule_search_locations[0], quiet=1)
    all_jobs = jobs(args.folder)
    print(f"{'job':18}{'program':24}{'seconds':>9}{'MB':>7}  times the first")
    for job in args.jobs or all_jobs:
        first_seconds = None
        for name, command in all_jobs[job]().items():
            if args.ours and not name.startswith("auc45"):
                continue
            limit = MAX_PEER_SLOWDOWN * first_seconds if first_seconds and job in SHAPES else None
            result = median_run(command, limit)
            first_seconds = first_seconds or result.seconds
            if result:
                figures = f"{result.seconds:9.2f}{result.megabytes:7.0f}  {result.seconds / first_seconds:.2f}"
            else:
                figures = f"{'':18}over {MAX_PEER_SLOWDOWN}"
            print(f"{job:18}{name:24}{figures}", flush=True)


if __name__ == "__main__":
    main()
