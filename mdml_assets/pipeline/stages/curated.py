"""The `curated` stage: merge the sources and give every value a verdict."""

from mdml_assets.core.messages import log
from mdml_assets.core.rejections import CATEGORY, Category
from mdml_assets.core.verdict import Verdict
from mdml_assets.data.tables import partition_table
from mdml_assets.home.partition import Partition
from mdml_assets.pipeline.stage import Check, Inputs, Output, Stage, Tables

MOST_REJECTED = 0.03
LISTED_REASONS = 5
# Nothing that the user would miss is lost with these.
HARMLESS = (Category.DUPLICATE, Category.DROPPED, Category.NO_VALUE, Category.OUTDATED)
# A study's own code words these, so the category alone says little.
STUDY_WORDED = (Category.SOURCE, Category.REFUSED_STATE, Category.ANALYSIS, Category.STUDY_RULE)
ACCOUNTED = Check("no_row_lost", "Every value is in curated or in rejected, once.", blocking=True)
NO_SLIP = Check("no_unit_slip", "No source is off by a constant factor.")
FEW_REJECTED = Check(
    "few_rejected",
    "At most 3% of any target's values are rejected, apart from duplicates and those dropped by a ruling.",
)


def inputs(reads: Inputs) -> None:
    reads.columns()
    reads.filters()
    reads.rulings()


def compute(partition: Partition) -> Output:
    from mdml_assets.data.curation import curation_models
    from mdml_assets.data.rulings import read_rulings
    from mdml_assets.pipeline.campaign.tables import simulated_rows

    literature = partition_table(partition, "literature")
    simulations = (
        partition_table(partition, "simulations")
        if partition.spec.simulation
        else simulated_rows(partition, [])
    )
    models = curation_models(partition, literature, simulations)
    tables = {name: models.frame(name) for name in STAGE.tables}
    rulings = read_rulings(partition, literature, simulations)
    if lapsed := rulings["subject"][~rulings["in_effect"]].tolist():
        log.warning(
            "%s: the rows of these rulings are gone or changed: %s. %s lists them.",
            *(partition, ", ".join(lapsed[:5]) + ", ..." * (len(lapsed) > 5), partition.command("rulings")),
        )
    rejected = tables["rejected"]
    slips = rejected["reason"][rejected[CATEGORY] == Category.UNIT_SLIP].unique()
    no_slip = Verdict(not len(slips), "; ".join(slips[:5]) or "No source is held back.")

    # The SQL models are the user's to override, so what they must guarantee is checked.
    targets = list(partition.spec.targets)
    given, judged = (literature, simulations), (tables["curated"], rejected)
    ids = set().union(*(one["row_id"].tolist() for one in judged))
    lost = sum(row not in ids for one in given for row in one["row_id"].tolist())
    before, after = (sum(one[name].count() for one in two for name in targets) for two in (given, judged))
    surplus = int(after - before)
    summary = f"Rows kept: {len(tables['curated'])}. Values rejected: {len(tables['rejected'])}."
    if lost or surplus:
        summary = f"The SQL models lost {lost} rows, and changed the number of values by {surplus:+d}."
    accounted = Verdict(not (lost or surplus), summary)
    return Output(
        tables,
        verdicts={ACCOUNTED: accounted, NO_SLIP: no_slip, FEW_REJECTED: _few_rejected(partition, tables)},
    )


def _few_rejected(partition: Partition, tables: Tables) -> Verdict:
    """Its summary is the account of rejections that `mdml run` prints."""
    rejected, kept = tables["rejected"], tables["curated"][list(partition.spec.targets)].count()
    total = int(kept.sum()) + len(rejected)
    if rejected.empty:
        return Verdict(True, f"0 of {total:,} values are rejected.")
    kinds, listed = rejected[CATEGORY].value_counts(), []
    for kind, count in kinds[:LISTED_REASONS].items():
        commonest = rejected["reason"][rejected[CATEGORY] == kind].value_counts().index[0]
        listed.append(f"{kind} ({count:,}" + f", such as: {commonest[:100]}" * (kind in STUDY_WORDED) + ")")
    listed += [f"other reasons ({rest:,})"] if (rest := kinds[LISTED_REASONS:].sum()) else []
    summary = f"{len(rejected):,} of {total:,} values are rejected: {'; '.join(listed)}."

    targets = rejected.reindex(columns=["target"])["target"][~rejected[CATEGORY].isin(HARMLESS)]
    lost = targets.value_counts().reindex(kept.index, fill_value=0) + targets.isna().sum()
    shares = (lost / (lost + kept)).loc[lambda share: share > MOST_REJECTED]
    if len(shares):
        harmless = ", ".join(f"{kind}: {count:,}" for kind, count in kinds.items() if kind in HARMLESS)
        summary += f" The loss is {', '.join(f'{share:.0%} of {name}' for name, share in shares.items())}"
        summary += f", not counting the harmless kinds ({harmless})." if harmless else "."
    summary += f" The table {partition.study.name}.rejected lists them."
    return Verdict(shares.empty, summary)


STAGE = Stage(
    "curated",
    {
        "curated": "One row is a literature or simulated row that passed every filter.",
        "rejected": "One row is a value that was left out, with the reason.",
        "observations": "One row is one value of one target, kept or not, with its verdict.",
    },
    upstream=("literature", "simulations"),
    inputs=inputs,
    compute=compute,
    checks=(ACCOUNTED, NO_SLIP, FEW_REJECTED),
    columns={
        "invalid": "Whether no model could use the value, so that no ruling can keep it.",
        "screened_out": "Whether the value was rejected by itself, before any comparison with others.",
        "held_back": "Whether its source is off by a constant factor.",
    },
    tool="duckdb",
)
