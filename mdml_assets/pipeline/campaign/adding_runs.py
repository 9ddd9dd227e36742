"""Adding a folder of the user's own logs to a study, for `mdml add --runs`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mdml_assets.core.errors import UserError
from mdml_assets.core.messages import command, log, option
from mdml_assets.core.values import parse_values
from mdml_assets.data.reading.lammps_output import is_log_file
from mdml_assets.home.partition import Partition
from mdml_assets.pipeline.campaign.finished_logs import import_log
from mdml_assets.pipeline.campaign.results import Recipe, save_run, stored_runs
from mdml_assets.simulation.design import example_case
from mdml_assets.simulation.plain_deck.preflight import check_deck
from mdml_assets.simulation.thermo import log_files


def add_runs(
    partition: Partition, source: Path, constants: Mapping[str, str], store: bool
) -> list[dict[str, Any]]:
    """One row for each log. One that cannot be added has only its name and the reason."""
    settings = partition.spec.simulation
    if settings is None or not settings.plain or settings.segments > 1:
        raise UserError(
            f"{partition.study.name} does not run one plain deck, so it cannot read finished runs. "
            f"Make a study of their deck with {command('new', 'NAME', deck='FILE')}."
        )
    example, recipe = example_case(partition.setup), Recipe.of(partition)
    values = parse_values(partition.spec.inputs, constants)
    given = {name: value for name, value in values.items() if name.lower() in map(str.lower, constants)}
    check_deck(example)
    known = {run.segments[0]: run.log for run in stored_runs(partition) if run.log}
    rows: list[dict[str, Any]] = []
    refused: dict[str, str] = {}
    added = 0
    for path in _logs(source, partition.home.root):
        name = path.relative_to(source.parent).as_posix()
        try:
            run = import_log(example, path, name, given, recipe, store)
        except UserError as error:
            refused[name] = str(error).replace(str(path), "it").rstrip(".")
            rows.append({"log": name, "reason": f"not added: {refused[name]}"})
            continue
        if run.segments[0] in known:
            log.info("%s is the same run as %s, which the study has.", name, known[run.segments[0]])
        else:
            known[run.segments[0]], added = name, added + 1
            if store:
                save_run(partition, run)
        rows.append({"log": name} | run.inputs | run.rows[0])
    if len(refused) == len(rows):
        raise UserError("No log can be added. {}: {}.".format(*next(iter(refused.items()))))
    if refused:
        log.warning("%d of %d logs cannot be added. The column `reason` says why.", len(refused), len(rows))
    if store:
        next_run = partition.run_command
        log.info("Added %d run%s to %s, for its next %s.", added, "s" * (added != 1), partition, next_run)
        if settings.design.kind != "none" and settings.budget_cpu_s != 0:
            no_design = option("settings", {"simulation.design.kind": "none"})
            log.info("That also simulates whatever the design lacks, unless given %s.", no_design)
    return rows


def _logs(source: Path, home: Path) -> list[Path]:
    """Those at which LAMMPS started, at any depth."""
    if not source.exists():
        raise UserError(f"There is no folder or file {source}. Check its name.")
    within = (path for path in source.rglob("*") if home not in path.resolve().parents)
    paths = sorted(within) if source.is_dir() else [source]
    logs = [path for path in paths if is_log_file(path)]
    continuations = {later for path in logs for later in log_files(path)[1:]}
    if not (logs := [path for path in logs if path not in continuations]):
        raise UserError(f"{source} holds no LAMMPS log.")
    return logs
