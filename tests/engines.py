"""SQL engines to run exports in. A server is started in a folder of its own, on a socket there and on no port."""

import glob
import os
import shutil
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import duckdb
from sqlglot import exp

TRUE_WORDS = ("t", "true", "yes", "1")


class QueryError(Exception):
    pass


@dataclass
class Engine:
    name: str
    dialects: list[str]  # Those of ours that it should run; the first is its own.
    execute: Any  # Takes statements, and gives the last one's rows.
    types: dict[str, str] = field(default_factory=dict)  # Its own names for some.

    def load(self, columns, rows, *, quote=True):
        """Make the table `data` from texts, as a loader would: a blank in a typed column is NULL."""
        dialect = self.dialects[0]

        def literal(text, kind):
            if kind != "TEXT" and text == "":
                return "NULL"
            if kind == "BOOLEAN":
                return "TRUE" if text.lower() in TRUE_WORDS else "FALSE"
            spelt = exp.Literal.string(text).sql(dialect)
            return f"CAST({spelt} AS {self.types.get(kind, kind)})" if self.name == "spark" else spelt

        names = [exp.to_identifier(name, quoted=quote).sql(dialect) for name in columns]
        values = ", ".join(
            f"({', '.join([str(at), *map(literal, row, columns.values())])})" for at, row in enumerate(rows)
        )
        if self.name == "spark":
            self.execute(
                [f"CREATE OR REPLACE TEMP VIEW data AS SELECT * FROM VALUES {values} v(k, {', '.join(names)})"]
            )
            return
        typed = ", ".join(
            f"{name} {self.types.get(kind, kind)}" for name, kind in zip(names, columns.values(), strict=True)
        )
        self.execute(
            ["DROP TABLE IF EXISTS data", f"CREATE TABLE data (k INT, {typed})", f"INSERT INTO data VALUES {values}"]
        )

    def answers(self, query):
        """(prediction, score, rule) for each row, and how many columns came before them. Points stand in for a rule."""
        rows = sorted(self.execute([query.rstrip(";\n")]), key=lambda row: int(row[0]))
        if "auc45_total" in query:
            assert {row[-2] for row in rows} <= {None, "", "NULL"}
            rows = [[*row[:-2], row[-1]] for row in rows]
        return [(row[-3], float(row[-2]), int(row[-1])) for row in rows], len(rows[0]) - 3


def _through(run, errors):
    def execute(statements):
        try:
            return [run(statement) for statement in statements][-1]
        except errors as error:
            raise QueryError(str(error)) from None

    return execute


def _client(command, prelude, parse):
    def execute(statements):
        script = "".join(f"{statement};\n" for statement in [prelude, *statements])
        run = subprocess.run(command, input=script.encode(), capture_output=True)
        if run.returncode:
            raise QueryError(run.stderr.decode(errors="replace"))
        return parse(run.stdout.decode())

    return execute


@contextmanager
def _sqlite():
    with closing(sqlite3.connect(":memory:")) as connection:
        yield Engine(
            "sqlite", ["sqlite", "standard"], _through(lambda sql: connection.execute(sql).fetchall(), sqlite3.Error)
        )


@contextmanager
def _duckdb():
    with closing(duckdb.connect()) as connection:
        connection.execute("SET TimeZone = 'Asia/Kolkata'")

        # Rows come back as Arrow, since Python's own datetimes would need a library of zones.
        def run(sql):
            table = connection.execute(sql).to_arrow_table()
            return list(zip(*(column.cast("string").to_pylist() for column in table.columns), strict=True))

        yield Engine("duckdb", ["duckdb", "standard"], _through(run, duckdb.Error))


@contextmanager
def _server(user, setup, serve, is_up):
    """Run a server as an ordinary user, in a new folder. Each command is made from that folder's path."""
    as_user = {"user": user} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as folder:
        if as_user:
            shutil.chown(folder, user)
        subprocess.run(setup(folder), check=True, capture_output=True, cwd=folder, **as_user)
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(serve(folder), cwd=folder, **quiet, **as_user) as process:
            try:
                for _ in range(300):
                    if subprocess.run(is_up(folder), **quiet).returncode == 0:
                        break
                    time.sleep(0.1)
                yield folder
            finally:
                process.terminate()


@contextmanager
def _postgres():
    programs = Path(shutil.which("initdb") or max(glob.glob("/usr/lib/postgresql/*/bin/initdb"))).resolve().parent

    def psql(folder):
        return [
            programs / "psql",
            "-XqAt",
            "-F",
            "\x1f",
            "-R",
            "\x1e",
            "-v",
            "ON_ERROR_STOP=1",
            "-h",
            folder,
            "-U",
            "test",
            "postgres",
        ]

    with _server(
        "postgres",
        lambda folder: [programs / "initdb", "-U", "test", "-E", "UTF8", "--locale=C.UTF-8", "-N", f"{folder}/data"],
        lambda folder: [programs / "postgres", "-D", f"{folder}/data", "-k", folder, "-h", "", "-F"],
        lambda folder: [*psql(folder), "-c", "SELECT 1"],
    ) as folder:
        prelude = "SET client_encoding = 'UTF8'; SET TIME ZONE 'Asia/Kolkata'"
        execute = _client(psql(folder), prelude, lambda out: [row.split("\x1f") for row in out[:-1].split("\x1e")])
        yield Engine("postgres", ["postgres", "standard"], execute, {"DOUBLE": "DOUBLE PRECISION"})


@contextmanager
def _mariadb():
    def client(folder):
        return [
            "mariadb",
            "--no-defaults",
            "-S",
            f"{folder}/socket",
            "-BN",
            "--binary-mode",
            "--default-character-set=utf8mb4",
        ]

    server = shutil.which("mariadbd") or "/usr/sbin/mariadbd"
    with _server(
        "mysql",
        lambda folder: ["mariadb-install-db", "--no-defaults", f"--datadir={folder}/data"],
        lambda folder: [
            server,
            "--no-defaults",
            f"--datadir={folder}/data",
            f"--socket={folder}/socket",
            "--skip-networking",
            "--skip-grant-tables",
        ],
        lambda folder: [*client(folder), "-e", "SELECT 1"],
    ) as folder:
        prelude = "CREATE DATABASE IF NOT EXISTS own CHARACTER SET utf8mb4; USE own; SET time_zone = '+00:00'"
        execute = _client(client(folder), prelude, lambda out: [row.split("\t") for row in out.split("\n")[:-1]])
        yield Engine("mariadb", ["mysql"], execute, {"REAL": "FLOAT", "TIMESTAMP": "DATETIME(6)"})


@contextmanager
def _spark():
    from pyspark.errors import PySparkException
    from pyspark.sql import SparkSession

    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.warehouse.dir": tempfile.gettempdir(),
    }
    with SparkSession.builder.master("local[1]").config(map=settings).getOrCreate() as session:
        types = {"TEXT": "STRING", "TIMESTAMP": "TIMESTAMP_NTZ", "TIMESTAMPTZ": "TIMESTAMP"}
        yield Engine("spark", ["spark"], _through(lambda sql: session.sql(sql).collect(), PySparkException), types)


ENGINES = {"sqlite": _sqlite, "duckdb": _duckdb, "postgres": _postgres, "mariadb": _mariadb, "spark": _spark}
