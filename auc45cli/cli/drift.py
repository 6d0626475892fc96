"""This module defines the command `auc45 drift`."""

from typing import Annotated, Unpack

from auc45cli.cli import streams
from auc45cli.cli.options import Data, Json, RequiredModel, option_in_output_panel, with_options
from auc45cli.metrics.names import DRIFT_METRICS, Requirement
from auc45cli.options import DriftOptions


@with_options
def drift(
    data: Data = None,
    *,
    model_path: RequiredModel,
    require: Annotated[
        list[str] | None,
        option_in_output_panel(
            metavar='"psi<=0.1"',
            help="Exit with status 3 unless this holds. It can test psi, or flagged (the share predicted positive).",
        ),
    ] = None,
    as_json: Json = False,
    **options: Unpack[DriftOptions],
) -> None:
    """Check whether new rows differ from the training rows. No labels are needed.

    auc45 drift june.csv -m model.json
    auc45 drift june.csv -m model.json --require "psi<=0.1" --json
    """
    from auc45cli import api
    from auc45cli.render.markup import json_text
    from auc45cli.render.terminal.drift import drift_report

    requirements = [Requirement.parse(text, None, DRIFT_METRICS) for text in require or ()]
    model = api.load(model_path)
    with streams.progress() as progress:
        figures = model.drift(streams.data_or_stdin(data), progress=progress, **options)
    if as_json:
        streams.write_data(json_text(figures))
    else:
        streams.print_report(drift_report(streams.page(), model, figures))
    streams.warn(*figures["warnings"])
    streams.exit_unless_met([requirement.failure(figures) for requirement in requirements])
