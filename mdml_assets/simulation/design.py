"""Which cases a study simulates, and what they are expected to cost."""

import itertools
import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from mdml_assets.core.columns import Column
from mdml_assets.core.conformance import load_function
from mdml_assets.core.errors import UserError, unknown
from mdml_assets.core.fields import Value
from mdml_assets.core.values import parse_inputs, parse_value
from mdml_assets.simulation.hooks import CostFunction
from mdml_assets.simulation.protocol import Case
from mdml_assets.simulation.settings import MAX_SEED
from mdml_assets.simulation.setup import Setup


def make_case(
    setup: Setup,
    inputs: Mapping[str, Any],
    seed: int | None = None,
    precision: float | None = None,
    only: str | None = None,
) -> Case:
    """A checked case. `seed` may also stand among the inputs, as in a table of cases.

    `only` names the one target that the case is run for.
    """
    settings = setup.settings
    if only is not None and only not in setup.targets:
        raise unknown("target", only, setup.targets)
    precision = precision or settings.separate.get(only or "", settings).precision
    given = dict(inputs)
    valid_seed = Column(type="integer", range=(1, MAX_SEED - 1))
    seed = int(parse_value("seed", valid_seed, given.pop("seed", seed or settings.seed)))
    # A protocol whose rows bring their own text inputs, such as structures, is not told them.
    columns = {name: c for name, c in setup.inputs.items() if c.type != "text" or name in given}
    return Case(setup, parse_inputs(columns, given), seed, precision, settings.cap_cpu_s, only)


def example_case(setup: Setup) -> Case:
    """Some valid case, by which to judge the deck."""

    def example(column: Column, bounds: tuple[float, float] | None) -> Value:
        if column.default is not None or not column.numeric:
            return column.default if column.default is not None else next(iter(column.choices), "text")
        return bounds[0] if bounds else 1

    listed = {name: values[0] for name, values in setup.settings.design.grid.items() if values}
    inputs = {name: example(column, setup.ranges.get(name)) for name, column in setup.inputs.items()}
    return make_case(setup, inputs | listed)


def estimate_cost(case: Case) -> float:
    """Estimated CPU-seconds. A study's `cost` function raises `UserError` for a case that cannot run."""
    settings = case.settings
    if settings.cost is None:
        return settings.cost_cpu_s * settings.replicas
    return float(load_function(case.setup.resolve, settings.cost, CostFunction)(case))


def feasible(cases: Iterable[Case]) -> dict[str, tuple[Case, float]]:
    """The cases that can run, once each, with their estimated costs."""
    found = {}
    for case in cases:
        try:
            found[case.id] = (case, estimate_cost(case))
        except UserError:
            continue
    return found


def cap_to_budget(planned: list[tuple[Case, float]], spare_s: float) -> list[tuple[Case, float]]:
    """Cap each case, so that going on to a precision cannot take them together past the budget."""
    total = sum(cost for _, cost in planned)
    return [
        (replace(case, cap_cpu_s=min(case.cap_cpu_s, cost * (1 + spare_s / total))) if cost else case, cost)
        for case, cost in planned
    ]


def grid_points(setup: Setup) -> list[dict[str, Value]]:
    axes: dict[str, Any] = {name: c.choices for name, c in setup.inputs.items() if c.choices}
    axes |= setup.settings.design.grid
    for name, column in setup.inputs.items():
        if name not in axes and column.default is None:
            raise UserError(f"simulation.design.grid has no values for {name}. Add {name} = [...] to it.")
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def designed_points(setup: Setup) -> list[dict[str, Value]]:
    """Those of a grid, or of a Sobol design."""
    design = setup.settings.design
    if design.kind == "grid":
        return grid_points(setup)
    filling = sobol_points(setup, design.count)
    ends: list[Any] = [column.choices or setup.ranges[name] for name, column in setup.inputs.items()]
    corners = (dict(zip(setup.inputs, corner, strict=True)) for corner in itertools.product(*ends))
    return list(itertools.islice(itertools.chain(corners if design.corners else (), filling), design.count))


def sobol_points(setup: Setup, count: int) -> list[dict[str, Value]]:
    """The start of a scrambled Sobol sequence over the ranges: a longer design extends a shorter one."""
    from scipy.stats import qmc

    if not (inputs := setup.inputs):
        return [{}]
    sampler = qmc.Sobol(len(inputs), rng=setup.settings.seed)
    fractions = sampler.random_base2(math.ceil(math.log2(count)))[:count]
    return [
        {name: _place(setup, name, inputs[name], float(u)) for name, u in zip(inputs, row, strict=True)}
        for row in fractions
    ]


def _place(setup: Setup, name: str, column: Column, fraction: float) -> Value:
    if column.choices:
        return column.choices[int(fraction * len(column.choices))]
    if name not in setup.ranges:
        raise UserError(f"The design needs a range for {name}. Add range = [low, high] to [inputs.{name}].")
    low, high = setup.ranges[name]
    if column.type == "integer":
        high += 1
    logarithmic = column.scale == "log" and low > 0
    value = low * (high / low) ** fraction if logarithmic else low + fraction * (high - low)
    if column.type == "integer":
        return math.floor(value)
    # Round values are easier to read, and the same on every platform.
    digits = 3 - math.floor(math.log10(value if logarithmic else (high - low) or 1))
    return min(max(round(value, digits), low), high)
