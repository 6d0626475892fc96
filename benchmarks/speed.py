"""Whole-process time and peak memory: ours and the peers' in turn, on seeded data.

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

HERE = Path(__file__).parent
OURS = str(Path(sys.executable).with_name("auc45"))
WEKA = Path(os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar"))
SHAPES = ["nominal", "missing", "balanced", "rare", "20-classes", "2000-columns", "10000-categories", "noise", "deep"]
SHAPES += ["1500-columns"]
SHAPES += ["fars", "hiva", "sylva"]  # Real sets.
PATIENCE = 10  # On the shapes, a peer is stopped once it has taken this many times as long as we did.


def jobs(folder):
    """Each job's commands, ours first. A table is made when a job first needs it."""

    def data(name, suffix="csv"):
        path = folder / f"{name}.{suffix}"
        if not path.exists():
            subprocess.run([sys.executable, HERE / "shapes.py", name, part := folder / f"part.{suffix}"], check=True)
            part.rename(path)
        return path

    def peers(path, *names):
        return {name: [sys.executable, HERE / "peer.py", name, path] for name in names}

    def j48(name, *flags):
        command = ["java", "-Xmx16g", "-cp", WEKA, "weka.classifiers.trees.J48", *flags, "-t"]
        return {"J48": [*command, data(name, "arff")]} if WEKA.exists() else {}

    def train(name, *flags, suffix="csv"):
        return [OURS, "train", data(name, suffix), *flags]

    def shape(name):
        return {"auc45": train(name)} | peers(data(name), "ydf", "sklearn", "lightgbm")

    def predict():
        ours, theirs, rows = folder / "model.json", folder / "model.pickle", data("million")
        measure(train("100k", "-m", ours))
        measure([*peers(data("100k"), "sklearn")["sklearn"], theirs])
        return {
            "auc45": [OURS, "predict", rows, "-m", ours],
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
    """Seconds and peak MB, or None if it was stopped."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    timer = threading.Timer(limit or 3600, process.kill)
    timer.start()
    _, status, usage = os.wait4(process.pid, 0)
    stopped = timer.finished.is_set()
    timer.cancel()
    if status and not stopped:
        raise SystemExit(f"Failed: {' '.join(map(str, command))}")
    return None if status else (time.perf_counter() - start, usage.ru_maxrss / 1024)


def median_run(command, limit):
    """Quick commands are run several times."""
    runs = [measure(command, limit)]
    if runs[0] is None:
        return None
    runs += [measure(command) for _ in range(8 if runs[0][0] < 1.5 else 2 if runs[0][0] < 4 else 0)]
    return tuple(map(statistics.median, zip(*runs, strict=True)))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("jobs", nargs="*")
    parser.add_argument("--ours", action="store_true", help="leave the peers out")
    parser.add_argument("--folder", type=Path, default=HERE.parent / "build" / "bench", help="where tables are kept")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    compileall.compile_dir(find_spec("auc45cli").submodule_search_locations[0], quiet=1)
    known = jobs(args.folder)
    print(f"{'job':18}{'program':24}{'seconds':>9}{'MB':>7}  times the first")
    for job in args.jobs or known:
        ours = None
        for name, command in known[job]().items():
            if args.ours and not name.startswith("auc45"):
                continue
            found = median_run(command, PATIENCE * ours if ours and job in SHAPES else None)
            ours = ours or found[0]
            figures = f"{found[0]:9.2f}{found[1]:7.0f}  {found[0] / ours:.2f}" if found else f"{'':18}over {PATIENCE}"
            print(f"{job:18}{name:24}{figures}", flush=True)


if __name__ == "__main__":
    main()
