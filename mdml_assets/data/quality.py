"""Great Expectations suites, generated from the study's schema."""

import functools
import os
import sys
from typing import Any, get_args

import pandas as pd

from mdml_assets.core.columns import Column
from mdml_assets.core.errors import UserError
from mdml_assets.core.process import making_lasting_objects
from mdml_assets.core.rejections import CATEGORY
from mdml_assets.core.verdict import Verdict
from mdml_assets.data.failing_rows import Row, describe_row, trace_rows
from mdml_assets.home.partition import Partition
from mdml_assets.home.schema import Expectation, Kind, StudySpec

MIN_ROWS = 6  # below this, no model can be both tuned and tested
TRACED_ROWS = 100  # of each expectation that fails
NAMED_ROWS = 5  # of those, in the summary
FINITE = (-sys.float_info.max, sys.float_info.max)


def expectations(spec: StudySpec, table: str) -> list[Expectation]:
    """A range alone passes on empty, missing and infinite data, hence the counts and the two-sided bounds."""
    found: list[Expectation] = []

    def expect(what: str, **arguments: Any) -> None:
        found.append(Expectation(table=table, type=f"expect_{what}", arguments=arguments))

    def present(*columns: str) -> None:
        for column in columns:
            expect("column_values_to_not_be_null", column=column)

    def between(column: str, bounds: tuple[float, float]) -> None:
        expect("column_values_to_be_between", column=column, min_value=bounds[0], max_value=bounds[1])

    def valid(name: str, column: Column) -> None:
        if column.numeric:
            between(name, column.range or FINITE)
        elif column.choices:
            expect("column_values_to_be_in_set", column=name, value_set=column.choices)

    if table in ("literature", "simulations", "curated"):
        present("row_id", "source", "kind")
        expect("column_values_to_be_unique", column="row_id")
        expect("column_values_to_be_in_set", column="kind", value_set=list(get_args(Kind)))
    match table:
        case "simulations":
            present("run_id")
            between("cpu_s", (0, FINITE[1]))
        case "curated":
            expect("table_row_count_to_be_between", min_value=1)
            present(*spec.inputs)
            for name, column in (spec.inputs | spec.targets).items():
                valid(name, column)
            for name in spec.targets:
                between(f"{name}_se", (0, FINITE[1]))
        case "rejected":
            present("row_id", "source", "reason", CATEGORY)
        case "surrogates":
            expect("table_row_count_to_be_between", min_value=1)
            expect("column_distinct_values_to_contain_set", column="published", value_set=[True])
        case "metrics":
            expect("table_row_count_to_be_between", min_value=1)
            present("target", "dataset", "split", "model", "metric", "value")
            between("value", FINITE)
    return found + [one for one in spec.expectations if one.table == table]


def check_quality(partition: Partition, tables: dict[str, pd.DataFrame]) -> Verdict:
    """Validate the tables of one stage."""
    faults, failing, count = [], [], 0
    for name, frame in tables.items():
        suite = expectations(partition.spec, name)
        count += len(suite)
        for result in _failures(frame, suite) if suite else ():
            config, places = result.expectation_config, result.result.get("partial_unexpected_index_list")
            rows = (
                trace_rows(partition, name, frame.loc[places], config.kwargs.get("column")) if places else []
            )
            faults.append(f"{name}: {_describe(result, rows)}")
            failing += [row | {"table": name, "expectation": config.type} for row in rows]
    met = f"All {count} expectations are met." if count else "No expectation is declared."
    return Verdict(not faults, " ".join(faults) or met, tuple(failing))


@functools.cache
def _batches() -> Any:
    """Great Expectations, in memory and sending no usage data. Importing it takes seconds."""
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    with making_lasting_objects():
        import great_expectations as gx
        from great_expectations.data_context.types import base

    config = base.DataContextConfig(
        store_backend_defaults=base.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        progress_bars=base.ProgressBarsConfig(globally=False),
    )
    source = gx.get_context(config, mode="ephemeral").data_sources.add_pandas("mdml")
    return source.add_dataframe_asset("staged").add_batch_definition_whole_dataframe("whole")


def _failures(frame: pd.DataFrame, suite: list[Expectation]) -> list[Any]:
    batch = _batches().get_batch({"dataframe": frame})
    from great_expectations import ExpectationSuite
    from great_expectations.expectations.expectation_configuration import ExpectationConfiguration

    built = []
    for one in suite:
        try:
            built.append(ExpectationConfiguration(type=one.type, kwargs=one.arguments).to_domain_obj())
        except Exception as error:  # its errors for an unknown type and for bad arguments share no base
            raise UserError(
                f"expectations: {one.type} on {one.table} is not valid: {error.__cause__ or error}. "
                "Fix its type or its arguments in study.toml."
            ) from error
    whole = ExpectationSuite("mdml", built)
    if batch.validate(whole, result_format="BOOLEAN_ONLY").success:  # in half the time of a summary
        return []
    form = {"result_format": "SUMMARY", "partial_unexpected_count": TRACED_ROWS}
    results = batch.validate(whole, result_format=form).results
    return sorted((result for result in results if not result.success), key=_expected)


def _expected(result: Any) -> str:
    config = result.expectation_config
    arguments = ", ".join(f"{key}={value}" for key, value in config.kwargs.items() if key != "batch_id")
    return f"{config.type}({arguments})"


def _describe(result: Any, rows: list[Row]) -> str:
    details = result.result
    if rows:
        count, examples = details["unexpected_count"], "; ".join(map(describe_row, rows[:NAMED_ROWS]))
        seen = f"{count} row{'s' * (count > 1)}{', such as' if count > NAMED_ROWS else ':'} {examples}. "
        seen += f"To fix {'the first' if count > 1 else 'it'}, {rows[0]['remedy']}"
    elif "unexpected_count" in details:
        seen = f"{details['unexpected_count']} rows"
    elif "observed_value" in details:
        seen = str(details["observed_value"])
    else:
        return f"{_expected(result)} cannot be evaluated. Is the column there?"
    return f"{_expected(result)} found {seen}."
