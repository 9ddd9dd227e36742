"""A study of a user's unmodified LAMMPS deck, for `mdml new --deck`."""

import math
import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mdml_assets.core.errors import UserError
from mdml_assets.core.files import new_folder, require_file
from mdml_assets.core.messages import command, log
from mdml_assets.home.layout import Home
from mdml_assets.home.partition import STUDY_FILE
from mdml_assets.pipeline.scaffold import draft_study, render, require_free
from mdml_assets.pipeline.scaffold.deck_columns import (
    Input,
    Settings,
    column_name,
    complete,
    listed,
    make_integer,
    parse_input,
    parse_target,
)
from mdml_assets.simulation.deck_files import deck_commands, files_read
from mdml_assets.simulation.decks import local_name
from mdml_assets.simulation.design import make_case
from mdml_assets.simulation.files.commands import Words, is_number, references
from mdml_assets.simulation.files.controls import barostats, thermostats
from mdml_assets.simulation.lammps import find_lammps
from mdml_assets.simulation.plain_deck.dataflow import dependents
from mdml_assets.simulation.plain_deck.keywords import keyword_of, printed_keywords, unit_of
from mdml_assets.simulation.plain_deck.preflight import check_deck
from mdml_assets.simulation.plain_deck.rehearsal import Rehearsal, check_rehearsal, rehearse
from mdml_assets.simulation.plain_deck.working_copy import MAKES_BOX
from mdml_assets.simulation.protocol import Case

CASES_PER_INPUT = 8  # of the first design, which has at least 12
_SOURCES = {
    "variable": "the variable {variable} as the deck ends; it has an error bar only with replicas",
    "printed": "the number printed after {printed!r}; it has an error bar only with replicas",
    "file": "the column {column} of {file}",
    "thermo": "the thermo column {thermo} of the last run",
}
_CANNOT_OPEN = re.compile(r"(?i)(?:cannot|could not|failed to) open .*?file:? ([^\s:,]+)")


def new_deck_study(home: Home, name: str, deck: Path, inputs: Sequence[str], targets: Sequence[str]) -> Path:
    """Nothing is written unless LAMMPS can set the deck up. Returns the study's folder."""
    require_free(home, name)
    require_file(deck)
    draft = _Draft(name, deck, [parse_input(text) for text in listed(inputs)], listed(targets))
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch) / name).mkdir()
        while draft.learn_from_error(rehearsal := rehearse(case := draft.write(folder, home))):
            pass
        check_rehearsal(case, rehearsal)
        check_deck(case)
        draft.learn(rehearsal)
        draft.write(folder, home)
        with new_folder(kept := home.create().studies / name) as final:
            shutil.copytree(folder, final, dirs_exist_ok=True)
    draft.explain()
    return kept


class _Draft:
    """The study as far as it is known."""

    def __init__(self, name: str, deck: Path, inputs: list[Input], targets: list[str]) -> None:
        self.name, self.deck = name, deck
        self.commands = deck_commands(deck, _choices(inputs))[len(_choices(inputs)) :]
        if not any(words[0] in MAKES_BOX for words in self.commands):
            raise UserError(f"{deck} makes no box of atoms. Give a LAMMPS input that works.")
        if "{{" in "".join(word for words in self.commands for word in words if word[0] not in "\"'"):
            raise UserError(
                f"{deck} is a Jinja template. Start with {command('new', name)}, and put it in that study."
            )
        # A number in a file's name may be any value of an input, so the deck's own values do not count.
        varied = {one.variable for one in inputs}
        others = [words for words in self.commands if not (words[0] == "variable" and words[1] in varied)]
        self.inputs: dict[str, Input] = {}
        for one in inputs:
            if any(one.variable == other.variable for other in self.inputs.values()):
                raise UserError(f"The input {one.variable} is named twice. Name it once.")
            complete(one, self.commands)
            self.inputs[column_name(one.variable, list(self.inputs), "_in")] = one
        self.files = files_read(deck, [*_choices(inputs), *others])
        if STUDY_FILE in (deck.name, *self.files):
            raise UserError(f"A study keeps its settings in {STUDY_FILE}, so the deck cannot use that name.")
        self.results: dict[str, Settings] = {}
        for text in targets:
            wanted, result = parse_target(text, self.commands)
            if result.get("variable") in varied:
                raise UserError(f"{wanted} is an input, so it cannot be a target too.")
            self.results[column_name(wanted, [*self.inputs, *self.results], "_out")] = result
        self.targets: dict[str, Settings] = {name: {} for name in self.results}
        self.styles: list[str] = []
        self.cost_s = 1.0

    def write(self, folder: Path, home: Home) -> Case:
        """Returns one case of the study."""
        for name, source in {self.deck.name: self.deck, **self.files}.items():
            if not (path := folder / name).exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(source.read_bytes() if source else b"")
                path.chmod(0o755 if source and source.stat().st_mode & 0o100 else 0o644)
        text = render(
            "from_deck",
            name=self.name,
            sections={
                "inputs": {name: one.column for name, one in self.inputs.items()},
                "targets": self.targets,
            },
            deck=self.deck.name,
            files=sorted(self.files),
            variables={name: one.variable for name, one in self.inputs.items() if name != one.variable},
            styles=self.styles,
            cost_s=self.cost_s,
            results=self.results,
            design=self._design(),
        )
        (folder / STUDY_FILE).write_text(text, encoding="utf-8")
        study = draft_study(home, folder, text, self.deck)
        return make_case(study.partition().setup, {name: one.example for name, one in self.inputs.items()})

    def _design(self) -> dict[str, Any]:
        ranged = [one for one in self.inputs.values() if not one.values]
        count = max(12, CASES_PER_INPUT * len(ranged))
        listed_numbers = any(one.values and "choices" not in one.column for one in self.inputs.values())
        if ranged and len(self.inputs) > 1 and not listed_numbers:
            # Without its corners, the model would extrapolate within the ranges that were asked for.
            corners = math.prod(len(one.values) or 2 for one in self.inputs.values())
            return {"kind": "sobol", "count": count, "corners": corners <= count / 3}
        # Beside listed values a range becomes a list too. Alone, it is covered from end to end.
        each = max(3, round(count ** (1 / len(self.inputs)))) if ranged else 0
        return {
            "kind": "grid",
            "grid": {name: one.values or one.spread(each) for name, one in self.inputs.items()},
        }

    def learn_from_error(self, rehearsal: Rehearsal) -> bool:
        """Whether LAMMPS's error showed a file to copy, or an input that is a count."""
        error, commands = rehearsal.error or "", rehearsal.log.commands
        if (missing := _CANNOT_OPEN.search(error)) and (path := self.deck.parent / missing[1]).is_file():
            new = local_name(missing[1]) not in self.files
            self.files[local_name(missing[1])] = path
            return new
        used = references(commands[-1].written) if "Expected integer" in error and commands else set()
        for one in self.inputs.values():
            may_be_count = one.whole and one.column.get("type") != "integer"
            if may_be_count and used & dependents(one.variable, self.commands):
                make_integer(one)
                return True
        return False

    def learn(self, rehearsal: Rehearsal) -> None:
        """The cost, the styles, and the units of what is plainly a temperature, a pressure or a column."""
        self.cost_s, runs = rehearsal.cost_s, rehearsal.log.runs
        self.styles = sorted(_styles([one.words for one in rehearsal.log.commands]) & find_lammps().styles)
        units = runs[-1].units if runs else None
        for name, result in self.results.items():
            per_atom = runs and runs[-1].normalised
            if not per_atom and (unit := unit_of(keyword_of(result.get("thermo", "")), units)):
                self.targets[name]["unit"] = unit
        controls = [one for run in runs[-1:] for one in (*thermostats(run), *barostats(run))]
        for one in self.inputs.values():
            kinds = {
                keyword_of(control.column)
                for control in controls
                for command in rehearsal.log.commands
                if command.words == control.fix and one.variable in command.values
                if is_number(control.stop)
                and is_number(str(one.example))
                and math.isclose(float(control.stop), one.example)
            }
            if len(kinds) == 1 and (unit := unit_of(kinds.pop(), units)):
                one.column["unit"] = unit

    def explain(self) -> None:
        """Say how each name was understood."""
        for name, one in self.inputs.items():
            bounds = one.column.get("range")
            span = "{} to {}".format(*bounds) if bounds else ", ".join(map(str, one.values))
            whole = ", in whole numbers" if one.column.get("type") == "integer" else ""
            log.info("  input %s: the variable %s, %s%s", name, one.variable, span, whole)
        for name, result in self.results.items():
            log.info("  target %s: %s", name, _SOURCES[next(iter(result))].format(**result))
            if f"v_{result.get('variable')}" in printed_keywords(self.commands):
                log.warning(
                    "%s is one value, at the deck's last step. If it fluctuates, make the target %s:mean.",
                    *(name, result["variable"]),
                )
        if copied := [name for name, path in self.files.items() if path]:
            log.info("  files: %s", ", ".join(sorted(copied)))


def _choices(inputs: list[Input]) -> list[Words]:
    """The categories as LAMMPS variables, since a choice may name a file."""
    return [["variable", one.variable, "index", *one.values] for one in inputs if "choices" in one.column]


def _styles(commands: list[Words]) -> set[str]:
    forces = {
        f"{words[0][:-6]} {words[1]}"
        for words in commands
        if words[0] in ("pair_style", "kspace_style") and words[1:]
    }
    return forces | {f"fix {words[3]}" for words in commands if words[0] == "fix" and words[3:]}
