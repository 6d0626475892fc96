"""This module writes the SQL that gives a scorecard's reasons, as `predict --explain` does."""

from collections.abc import Callable

from auc45cli.model.conditions import Condition
from auc45cli.model.reasons import MAX_REASONS, NO_REASON, SEPARATOR, Reason
from auc45cli.render.exports.sql.engines import Engine
from auc45cli.render.exports.sql.layouts import Layer


def reason_sql(
    by_column: list[list[Reason]], engine: Engine, condition_sql: Callable[[Condition], str]
) -> tuple[list[Layer], str]:
    """Return the steps that put a row's reasons in order, and the expression that joins the first few.

    Each column gets the priority and the text of its reason, and then a rank, which counts the columns ahead of it.
    """
    if not by_column:
        return [], engine.string(NO_REASON)
    priorities = [f"auc45_priority_{position}" for position in range(len(by_column))]
    texts = [f"auc45_text_{position}" for position in range(len(by_column))]
    ranks = [f"auc45_rank_{position}" for position in range(len(by_column))]

    def by_reason(reasons: list[Reason], result: Callable[[Reason], str], otherwise: str) -> str:
        return engine.case([(condition_sql(reason.condition), result(reason)) for reason in reasons], otherwise)

    def rank_sql(priority: str) -> str:
        ahead = [f"CASE WHEN {other} > {priority} THEN 1 ELSE 0 END" for other in priorities if other != priority]
        return engine.case([(f"{priority} > 0", " + ".join(["1", *ahead]))], "0")

    def text_at(rank: int) -> str:
        prefix = [engine.string(SEPARATOR)] if rank > 1 else []
        cases = [(f"{name} = {rank}", engine.concat(*prefix, text)) for name, text in zip(ranks, texts, strict=True)]
        return engine.case(cases, engine.string(NO_REASON if rank == 1 else ""))

    layers: list[Layer] = [
        [
            (name, by_reason(reasons, lambda reason: str(reason.priority), "0"), "number")
            for name, reasons in zip(priorities, by_column, strict=True)
        ],
        [
            (name, by_reason(reasons, lambda reason: engine.string(reason.text), "''"), "text")
            for name, reasons in zip(texts, by_column, strict=True)
        ],
        [(name, rank_sql(priority), "number") for name, priority in zip(ranks, priorities, strict=True)],
    ]
    return layers, engine.concat(*map(text_at, range(1, min(MAX_REASONS, len(by_column)) + 1)))
