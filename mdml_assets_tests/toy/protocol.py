from mdml_assets.simulation.protocol import Result


def simulate(case):
    """Two segments, and one more for a precision below 10%."""
    parent, pressures = None, []
    for _ in range(3 if case.precision < 0.1 else 2):
        [parent] = yield [case.step("gas.lammps", parent=parent, cost_s=0.5)]
        pressures.append(float((parent.folder / "pressure.txt").read_text()))
    mean = sum(pressures) / len(pressures)
    row = {"pressure": mean, "pressure_se": (max(pressures) - min(pressures)) / 2}
    return Result([row], {"trace": {"segment": list(range(len(pressures))), "pressure": pressures}})
