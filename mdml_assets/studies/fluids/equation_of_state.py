"""Thermodynamic states from CoolProp's reference equations of state. No transport values pass through."""

import functools
from typing import Any

from mdml_assets.core.errors import UserError
from mdml_assets.core.study import Partition


@functools.cache
def _fluid(name: str) -> Any:
    import CoolProp

    try:
        return CoolProp.AbstractState("HEOS", name)
    except ValueError as error:
        raise UserError(f"CoolProp has no fluid {name!r}. Mend the partition's `fluid` constant.") from error


def fluid(partition: Partition) -> Any:
    """CoolProp's `AbstractState` for the partition. It is shared: update it before reading a state."""
    return _fluid(partition.constants["fluid"])


def melting_temperature(state: Any, pressure_MPa: float) -> float:
    """In K. Below the triple point's pressure it is the triple point's."""
    import CoolProp

    if not state.has_melting_line():
        # Simon's law for argon, in critical units: good for the noble gases, and a guess for others.
        return state.Ttriple() * (1 + pressure_MPa * 1e6 / (44 * state.p_critical())) ** (1 / 1.59)
    if pressure_MPa * 1e6 > 1.01 * state.p_triple():
        return max(state.melting_line(CoolProp.iT, CoolProp.iP, pressure_MPa * 1e6), state.Ttriple())
    return state.Ttriple()


def state_at(partition: Partition, temperature_K: float, pressure_MPa: float) -> Any:
    where = f"{partition.key} at {temperature_K:g} K and {pressure_MPa:g} MPa"
    return state_of_fluid(partition.constants["fluid"], temperature_K, pressure_MPa, where)


def state_of_fluid(name: str, temperature_K: float, pressure_MPa: float, where: str) -> Any:
    """Raises `UserError` about `where` for a solid, or if the equation of state gives no state."""
    import CoolProp

    state = _fluid(name)
    try:
        if temperature_K < (melting := melting_temperature(state, pressure_MPa)):
            raise UserError(f"{where} is solid: it melts at {melting:.1f} K. Choose a fluid state.")
        state.update(CoolProp.PT_INPUTS, pressure_MPa * 1e6, temperature_K)
    except ValueError as error:
        raise UserError(
            f"The equation of state fails for {where} ({error}). Choose another state."
        ) from error
    return state
