"""This module starts the SQL engines in which the tests run exported queries.

Each database server runs in a temporary folder, and listens on a Unix socket there and on no port.
"""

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
    """A QueryError means that an engine refused a statement, or failed while running it."""


@dataclass
class Engine:
    """An engine is a running database, behind an interface that is the same for all of them."""

    name: str
    dialects: list[str]  # The values of `--dialect` whose queries it must run. The first is its native dialect.
    execute: Any  # A function that runs a list of statements, and returns the rows of the last one.
    type_names: dict[str, str] = field(default_factory=dict)  # Its names for the SQL types that it spells differently.

    def load(self, column_types, rows, *, quote=True):
        """Create the table `data` from rows of text. A first column, `k`, numbers the rows."""
        names = [exp.to_identifier(name, quoted=quote).sql(self.dialects[0]) for name in column_types]
        tuples = []
        for number, row in enumerate(rows):
            literals = map(self._literal, row, column_types.values())
            tuples.append(f"({number}, {', '.join(literals)})")
        values = ", ".join(tuples)
        if self.name == "spark":
            view = f"CREATE OR REPLACE TEMP VIEW data AS SELECT * FROM VALUES {values} v(k, {', '.join(names)})"
            self.execute([view])
            return
        definitions = ", ".join(
            f"{name} {self.type_names.get(sql_type, sql_type)}"
            for name, sql_type in zip(names, column_types.values(), strict=True)
        )
        create = f"CREATE TABLE data (k INT, {definitions})"
        self.execute(["DROP TABLE IF EXISTS data", create, f"INSERT INTO data VALUES {values}"])

    def _literal(self, text, sql_type):
        """Return the SQL for one cell. As with a CSV loader, an empty cell is NULL unless its column holds text."""
        if sql_type != "TEXT" and text == "":
            return "NULL"
        if sql_type == "BOOLEAN":
            return "TRUE" if text.lower() in TRUE_WORDS else "FALSE"
        string = exp.Literal.string(text).sql(self.dialects[0])
        if self.name == "spark":
            return f"CAST({string} AS {self.type_names.get(sql_type, sql_type)})"
        return string

    def predict(self, query):
        """Run an exported query. Return each row's (prediction, score, rule), and the number of columns before those.

        A scorecard's rule column must be empty, and its points are returned in that place.
        """
        rows = sorted(self.execute([query.rstrip(";\n")]), key=lambda row: int(row[0]))
        is_scorecard = "auc45_total" in query
        if is_scorecard:
            assert {row[-2] for row in rows} <= {None, "", "NULL"}
            rows = [[*row[:-2], row[-1]] for row in rows]
        predictions = [(label, float(score), int(rule)) for *_, label, score, rule in rows]
        return predictions, len(rows[0]) - 3


def _library_executor(run_statement, error_type):
    """Return an `execute` function for an engine that is called through a Python library."""

    def execute(statements):
        try:
            results = [run_statement(statement) for statement in statements]
        except error_type as error:
            raise QueryError(str(error)) from None
        return results[-1]

    return execute


def _command_executor(command, prelude, parse_output):
    """Return an `execute` function that pipes the `prelude` and the statements to a command-line client."""

    def execute(statements):
        script = "".join(f"{statement};\n" for statement in [prelude, *statements])
        process = subprocess.run(command, input=script.encode(), capture_output=True)
        if process.returncode:
            raise QueryError(process.stderr.decode(errors="replace"))
        return parse_output(process.stdout.decode())

    return execute


@contextmanager
def _sqlite():
    """Yield an in-memory SQLite database."""
    with closing(sqlite3.connect(":memory:")) as connection:
        execute = _library_executor(lambda sql: connection.execute(sql).fetchall(), sqlite3.Error)
        yield Engine("sqlite", ["sqlite", "standard"], execute)


@contextmanager
def _duckdb():
    """Yield an in-memory DuckDB database. Its time zone is not UTC, to catch a query that depends on the zone."""
    with closing(duckdb.connect()) as connection:
        connection.execute("SET TimeZone = 'Asia/Kolkata'")

        # The rows are fetched through Arrow, because DuckDB needs a time zone library to make Python datetimes.
        def run(sql):
            table = connection.execute(sql).to_arrow_table()
            return list(zip(*(column.cast("string").to_pylist() for column in table.columns), strict=True))

        yield Engine("duckdb", ["duckdb", "standard"], _library_executor(run, duckdb.Error))


@contextmanager
def _server(user, setup, serve, is_up):
    """Run a database server in a temporary folder, and yield the folder once the server is ready.

    `setup`, `serve` and `is_up` each take the folder's path and return a command. Servers refuse to run as root, so
    root runs them as `user`.
    """
    as_user = {"user": user} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as folder:
        if as_user:
            shutil.chown(folder, user)
        subprocess.run(setup(folder), check=True, capture_output=True, cwd=folder, **as_user)
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(serve(folder), cwd=folder, **quiet, **as_user) as process:
            try:
                for _ in range(300):  # This waits for up to 30 seconds.
                    if subprocess.run(is_up(folder), **quiet).returncode == 0:
                        break
                    time.sleep(0.1)
                yield folder
            finally:
                process.terminate()


@contextmanager
def _postgres():
    """Yield a PostgreSQL server. Its time zone is not UTC, to catch a query that depends on the zone."""
    programs = Path(shutil.which("initdb") or max(glob.glob("/usr/lib/postgresql/*/bin/initdb"))).resolve().parent

    # No cell contains these control characters, so they can separate the output.
    field_separator = "\x1f"
    row_separator = "\x1e"

    def psql(folder):
        output_options = ["-XqAt", "-F", field_separator, "-R", row_separator]
        return [programs / "psql", *output_options, "-v", "ON_ERROR_STOP=1", "-h", folder, "-U", "test", "postgres"]

    def parse_output(output):
        return [row.split(field_separator) for row in output[:-1].split(row_separator)]

    with _server(
        "postgres",
        lambda folder: [programs / "initdb", "-U", "test", "-E", "UTF8", "--locale=C.UTF-8", "-N", f"{folder}/data"],
        lambda folder: [programs / "postgres", "-D", f"{folder}/data", "-k", folder, "-h", "", "-F"],
        lambda folder: [*psql(folder), "-c", "SELECT 1"],
    ) as folder:
        prelude = "SET client_encoding = 'UTF8'; SET TIME ZONE 'Asia/Kolkata'"
        execute = _command_executor(psql(folder), prelude, parse_output)
        yield Engine("postgres", ["postgres", "standard"], execute, {"DOUBLE": "DOUBLE PRECISION"})


@contextmanager
def _mariadb():
    """Yield a MariaDB server, which runs the `mysql` dialect."""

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
        prelude = "CREATE DATABASE IF NOT EXISTS auc45 CHARACTER SET utf8mb4; USE auc45; SET time_zone = '+00:00'"
        execute = _command_executor(
            client(folder), prelude, lambda out: [row.split("\t") for row in out.split("\n")[:-1]]
        )
        yield Engine("mariadb", ["mysql"], execute, {"REAL": "FLOAT", "TIMESTAMP": "DATETIME(6)", "TIME": "TIME(6)"})


@contextmanager
def _spark():
    """Yield a local Spark session."""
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
        execute = _library_executor(lambda sql: session.sql(sql).collect(), PySparkException)
        type_names = {"TEXT": "STRING", "TIMESTAMP": "TIMESTAMP_NTZ", "TIMESTAMPTZ": "TIMESTAMP"}
        yield Engine("spark", ["spark"], execute, type_names)


ENGINES = {"sqlite": _sqlite, "duckdb": _duckdb, "postgres": _postgres, "mariadb": _mariadb, "spark": _spark}
