"""The factory that turns any study into Dagster assets, checks and jobs."""

import contextlib
import logging
from collections.abc import Iterator
from typing import Any

import dagster as dg

from mdml_assets.core.checks import CHECKS
from mdml_assets.core.errors import MdmlError
from mdml_assets.core.home import log
from mdml_assets.core.schema import ALL
from mdml_assets.core.stages import Stage, stages
from mdml_assets.core.study import Partition, Study
from mdml_assets.orchestration.settings import Settings

REJECTED = "One row is a value that was left out, with the reason."
_KINDS = {"simulations": {"lammps"}, "curated": {"duckdb"}, "surrogates": {"scikitlearn"}}


def partitions_definition(study: Study, pooled: bool) -> dg.StaticPartitionsDefinition | None:
    return None if pooled or study.keys == [ALL] else dg.StaticPartitionsDefinition(study.keys)


def job_name(study: Study, pooled: bool) -> str:
    return f"{study.name}_pooled" if pooled else f"{study.name}_pipeline"


def asset_names(stage: Stage) -> dict[str, str]:
    return {stage.name: stage.description} | ({"rejected": REJECTED} if stage.name == "curated" else {})


class _RunLog(logging.Handler):
    def __init__(self, context: dg.AssetExecutionContext) -> None:
        super().__init__(logging.INFO)
        self.run_log = context.log

    def emit(self, record: logging.LogRecord) -> None:
        self.run_log.log(record.levelno, record.getMessage())


@contextlib.contextmanager
def _progress_in_run_log(context: dg.AssetExecutionContext) -> Iterator[None]:
    """Under `mdml run` progress goes to the terminal, and only warnings are worth an event each."""
    handler = _RunLog(context)
    if log.handlers:
        handler.setLevel(logging.WARNING)
    else:
        log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)


def stage_asset(study: Study, stage: Stage) -> dg.AssetsDefinition:
    partitions = partitions_definition(study, stage.pooled)
    key = dg.AssetKey([study.name, stage.name])
    specs = [
        dg.AssetSpec(
            [study.name, name],
            deps=[[study.name, upstream] for upstream in stage.upstream],
            description=description,
            group_name=study.name,
            partitions_def=partitions,
            kinds=_KINDS.get(stage.name, {"python"}),
            skippable=True,
        )
        for name, description in asset_names(stage).items()
    ]
    check_specs = [
        dg.AssetCheckSpec(
            check.name,
            asset=key,
            description=check.description,
            blocking=check.blocking,
            partitions_def=partitions,
        )
        for check in CHECKS
        if check.applies_to(stage.name)
    ]

    @dg.multi_asset(name=f"{study.name}__{stage.name}", specs=specs, check_specs=check_specs, can_subset=True)
    def compute(context: dg.AssetExecutionContext, settings: Settings) -> Iterator[Any]:
        from mdml_assets.orchestration.metadata import describe
        from mdml_assets.pipeline.execution import materialise

        try:
            partition = Partition(settings.study(study.name), context.partition_key if partitions else ALL)
            with _progress_in_run_log(context):
                record = materialise(partition, stage, context.run.run_id)
        except MdmlError as error:
            raise dg.Failure(str(error), allow_retries=False) from None
        for name in asset_names(stage) if not record.failure else ():
            if dg.AssetKey([study.name, name]) in context.selected_asset_keys:
                yield dg.MaterializeResult(
                    asset_key=[study.name, name],
                    data_version=dg.DataVersion(record.data_version),
                    metadata=describe(partition, name, record),
                )
        for check in record.checks:
            if dg.AssetCheckKey(key, check.name) in context.selected_asset_check_keys:
                severity = dg.AssetCheckSeverity.ERROR if check.blocking else dg.AssetCheckSeverity.WARN
                yield dg.AssetCheckResult(
                    asset_key=key,
                    check_name=check.name,
                    passed=check.passed,
                    severity=severity,
                    description=check.summary,
                )
        if record.failure:
            raise dg.Failure(f"{partition}: {stage.name}: {record.failure}", allow_retries=False)

    return compute


def study_definitions(study: Study) -> dg.Definitions:
    chain = stages(study).values()
    assets = {stage: stage_asset(study, stage) for stage in chain}
    jobs = [
        dg.define_asset_job(
            job_name(study, pooled),
            [asset for stage, asset in assets.items() if stage.pooled == pooled],
            description=study.spec.title,
        )
        for pooled in sorted({stage.pooled for stage in chain})
    ]
    return dg.Definitions(assets=list(assets.values()), jobs=jobs)
