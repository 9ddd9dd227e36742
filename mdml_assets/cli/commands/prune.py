"""`mdml prune`."""

from typing import Annotated

import typer

from mdml_assets.cli.app import Format, FormatOption, Key, StudyName, app
from mdml_assets.cli.printing import print_rows, say


@app.command()
def prune(
    name: StudyName,
    key: Key = None,
    larger_than: Annotated[int, typer.Option(min=0, metavar="KB", help="Smaller files stay.")] = 16,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say how much would go.")] = False,
    format: FormatOption = Format.table,
) -> None:
    """Delete the bulky raw output of finished simulations. Results, decks, logs and lineage stay."""
    from mdml_assets.core.loading import load_study
    from mdml_assets.simulation import pruning

    study = load_study(name)
    files, size = pruning.prune_unfinished(study.home, 1000 * larger_than, dry_run)
    rows = [{"partition": "(unfinished runs)", "files": files, "size_MB": size / 1e6}] if files else []
    for partition in map(study.partition, [key] if key else study.keys):
        files, size = pruning.prune(partition, 1000 * larger_than, dry_run)
        rows.append({"partition": partition.key, "files": files, "size_MB": size / 1e6})
    print_rows(rows, format)
    say(
        "Nothing was deleted."
        if dry_run
        else "The results stay. Extending or re-analysing these cases needs them simulated again."
    )
