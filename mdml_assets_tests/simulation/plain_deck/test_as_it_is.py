"""Unmodified decks, through `mdml new --deck` and real LAMMPS."""

import json
import math
import subprocess

import pytest

from mdml_assets import read_table
from mdml_assets.core.errors import UserError
from mdml_assets.simulation.lammps import find_lammps

NVT = "fix 1 all nvt temp $T $T 0.1\n"
LANGEVIN = "variable T index 1\nBOX\nfix 1 all nve\nfix 2 all langevin $T $T 0.1 48279\n"
DIMER = """units lj
boundary f f f
region box block -5 5 -5 5 -5 5
create_box 1 box
create_atoms 1 single 0 0 0
create_atoms 1 single ${r} 0 0
mass 1 1
pair_style lj/cut 4
pair_coeff 1 1 1 1
thermo_modify norm no
run 0
"""


def lennard_jones(r):
    return 4 * (r**-12 - r**-6)


@pytest.mark.parametrize(
    "definition",
    [
        "variable r equal 1.1",
        "variable r index 1.1 1.2",
        "variable r string 1.1",
        "variable r getenv NOT_SET",
        "variable  r &\n equal 1.1  # the distance",
        'if "1 == 1" then "variable r equal 1.1"',
        "include sub/start.inc",
        "# given by -var",
    ],
)
def test_an_input_is_a_variable_of_any_style_anywhere(own, definition):
    own.new(f"{definition}\n{DIMER}", "E_pair", "r=1:2", {"sub/start.inc": "variable r equal 1.1\n"})
    assert own.row(r=1.5)["E_pair"] == pytest.approx(lennard_jones(1.5))


def test_each_kind_of_result_and_no_edit_of_the_deck(own):
    deck = f"""{LANGEVIN}
variable hot equal temp
fix 3 all ave/time 1 10 10 v_hot file out/t.$T.dat
run 200
fix 2 all langevin $(2*v_T) $(2*v_T) 0.1 48279
run 600
variable twice equal 2*vol
print "The box (sigma) = $(lx) long"
"""
    own.new(deck, "Density,twice,side=The box,mean_t=out/t.*.dat:v_hot,Temp", "T=1:2", {"out/t.1.dat": "old"})
    row = own.row(T=1.5)
    assert (row["Density"], row["twice"], row["side"]) == pytest.approx((0.8, 270, 135 ** (1 / 3)))
    assert (row["Temp"], row["mean_t"]) == pytest.approx((3, 3), rel=0.05)
    assert 0 < row["mean_t_se"] < 0.1
    assert (own.kept / "in.deck").read_bytes() == (own.folder / "in.deck").read_bytes()
    assert not (own.kept / "out" / "t.1.dat").exists()


def test_files_keep_their_folders_and_runs_stay_in_their_own(own, tmp_path):
    files = {
        "ff/soft.inc": "include ../common/eps.inc\npair_coeff 1 1 ${eps} 1\n",
        "ff/hard.inc": "pair_coeff 1 1 3 1\n",
        "../common/eps.inc": "variable eps equal 2\n",
        "unrelated.txt": "",
    }
    deck = (
        DIMER.replace("pair_coeff 1 1 1 1", "include ff/${bead}.inc") + f"write_data {tmp_path}/final.data\n"
    )
    own.new(f"variable r equal 1.5\nvariable bead string soft\n{deck}", "pe", "bead=soft|hard", files)
    found = [own.row(bead=bead)["pe"] / lennard_jones(1.5) for bead in ("soft", "hard")]
    assert found == pytest.approx([2, 3])
    assert not (tmp_path / "final.data").exists()
    assert not (own.kept / "unrelated.txt").exists()


@pytest.mark.parametrize(
    "ending",
    [
        "quit\nvariable e equal 0\n",
        'if "1 == 1" then quit\n',
        "jump next.in\n",
        "label again\nvariable i loop 3\nnext i\njump in.deck again\n",
    ],
)
def test_a_variable_is_read_however_the_deck_ends(own, ending):
    own.new(f"{DIMER}variable e equal pe\n{ending}", "e", "r=1:2", {"next.in": "print done\n"})
    assert own.row(r=1.2)["e"] == pytest.approx(lennard_jones(1.2))


def test_cases_and_replicas_have_their_own_seeds_and_equal_plain_lammps(own, home):
    own.new(f"variable s equal 5\n{LANGEVIN.replace('48279', '$s')}run 50\n", "Press:last", "T=1:2")
    run = own.run({"replicas": 3}, T=1.5)
    decks = [(home.store.folder(one) / "in.lammps").read_text() for one in run.segments]
    assert (
        len(
            {line for deck in decks for line in deck.splitlines() if "velocity" in line or "langevin" in line}
        )
        == 6
    )
    outputs = [
        subprocess.run([find_lammps().path, "-log", "none"], input=deck, text=True, capture_output=True)
        for deck in decks
    ]
    pressures = [float(one.stdout.split("\nLoop time")[0].split()[-1]) for one in outputs]
    assert run.rows[0]["Press"] == pytest.approx(sum(pressures) / 3)
    assert run.rows[0]["Press_se"] > 0


@pytest.mark.parametrize(
    "production",
    [
        "log other.log\nrun 1000\n",
        "echo none\nlog none\nrun 1000\nrun 0\n",
        'fix 9 all print 10 "$(step) 9 9 9 9 9"\nrun 1000\n',
        'fix 9 all print 10 "$(step:%10.0f) $(9:%14.8f) 9 9 9 9"\nrun 1000\n',
        "run 1000 every 20 \"print 'units metal'\"\n",
        "run 0\nlabel more\nvariable i loop 50\nrun 20 pre no post no\nnext i\njump SELF more\n",
        "write_restart eq\nclear\nread_restart eq\nthermo 10\n" + NVT + "run 1000\n",
    ],
)
def test_the_result_is_the_whole_of_the_last_real_run(own, production):
    deck = f"variable T equal 1\nBOX\nfix 1 all nvt temp 1 1 0.1\nrun 100\n{NVT}{production}"
    row = own.new(deck, "Temp,Step:mean", "T=1:3").row({"waive": ["stationary"]}, T=2)
    assert row["Temp"] == pytest.approx(2, abs=0.08)
    assert row["Temp_se"] > 0
    assert row["Step"] == pytest.approx(850)  # the second half, which is all that a drifting series keeps


def test_a_count_is_an_integer_and_a_temperature_has_its_unit(own):
    box = "units metal\nlattice fcc 5.3\nregion b block 0 $n 0 $n 0 $n\n"
    box += "create_box 1 b\ncreate_atoms 1 box\nmass 1 40\n"
    own.new(f"{box}pair_style zero 3\npair_coeff * *\n{NVT}thermo 1\nrun 9\n", "Lx", "n=2:4,T=10:50")
    spec = own.partition().spec
    assert [(one.type, one.unit) for one in spec.all_columns.values()] == [
        ("integer", ""),
        ("number", "K"),
        ("number", "angstrom"),
    ]


@pytest.mark.parametrize(
    ("deck", "targets", "inputs", "cause"),
    [
        (
            "variable T equal 1\nBOX\nfix 1 all nvt temp 1 1 0.1\nlog $T.log\nrun 99\n",
            "Temp",
            "T=1:2",
            "no command uses it",
        ),
        (
            "variable T equal 1\nBOX\nvelocity all create $T 1\nfix 1 all nvt temp 1 1 0.1\nrun 99\n",
            "pe",
            "T=1:2",
            "only sets the first velocities",
        ),
        (
            f"variable T equal 1\nBOX\n{NVT}run 9\nvariable T equal 2\n{NVT}run 99\n",
            "pe",
            "T=1:2",
            "to 1 and to 2",
        ),
        (f"{LANGEVIN}run 99\n", "Temp", "Temperature=1:2", "Unknown variable of the deck"),
        (f"{LANGEVIN}run 99\n", "Tmp", "", "Did you mean|thermo keyword"),
        (f"{LANGEVIN}run 99\n", "Temp", "T=2:1", "lower one"),
        (f"{LANGEVIN}run 99\n", "Temp", "T=a b|c", "one word"),
        (f"{LANGEVIN}thermo 0\nrun 99\n", "Temp", "", "prints 2 thermo rows"),
        ("read_data ../none.data\nrun 0\n", "pe", "", r"open file \.\./none\.data"),
        ("BOX\nrun 0\nfix 1 all nonesuch\nrun 9\n", "pe", "", "Unrecognized fix style"),
    ],
)
def test_what_can_be_known_is_said_before_anything_is_written(own, home, deck, targets, inputs, cause):
    with pytest.raises(UserError, match=cause):
        own.new(deck, targets, inputs)
    assert not home.root.exists()


def test_the_commands(own, mdml):
    own.write({"in.deck": DIMER})
    made = mdml("new", "own", "--deck", own.folder / "in.deck", "--inputs", "r=1:2:5", "--targets", "pe")
    assert "target pe: the thermo column" in made.stderr
    assert "5 states are too few" in mdml("run", "own", "--dry-run").stderr
    [row] = json.loads(mdml("simulate", "own", f"r={2 ** (1 / 6)}", "--format", "json").stdout)
    assert math.isclose(row["pe"], -1)
    assert "seed" in mdml("simulate", "own", "r=1", "--seed", 10**20, code=2).stderr
    assert "1,000,000" in mdml(
        "run", "own", "--set", f"simulation.design.count={10**9}", code=2
    ).stderr.replace("1000000", "1,000,000")
    own.edit("in.deck", "${r}", "1.1")
    assert "would not reach" in mdml("run", "own", "--dry-run", code=2).stderr


@pytest.mark.parametrize(
    ("line", "label"),
    [
        ('print "Ea = ${e} eV at T = $r K"', "Ea ="),
        ('print "Run 2: Lattice $(pe) at T = $r"', "Lattice"),
        ('print "Shear Modulus 1 (1e3 units) = ${e}; r: $r"', "Shear Modulus"),
        ('print "Emin = $r, E = ${e}" file out.txt screen no', "E"),
        ('print "e = ${e}"', "e ="),
        ('fix 9 all print 1 "now = ${e} at $r" file out.txt screen no\nrun 1', "now ="),
    ],
)
def test_a_printed_value_is_the_first_after_its_text(own, line, label):
    row = own.new(f"{DIMER}variable e equal pe\n{line}\n", f"e,y={label}", "r=1:2").row(r=1.5)
    assert (row["e"], row["y"]) == pytest.approx([lennard_jones(1.5)] * 2)


def test_a_constant_variable_is_no_ramp_and_a_limit_is_an_input(own):
    deck = "variable T equal 1\nvariable hot equal 2*v_T\nBOX\nminimize 0 0 ${most} 99\n"
    deck += "fix 1 all nve\nfix 2 all langevin v_hot 1 0.1 5\nrun 400\n"
    row = own.new(deck, "Temp", "T=1:2,most=1:5").row(T=1.5, most=2)
    assert row["Temp"] == pytest.approx(3, abs=4 * row["Temp_se"])


def test_an_input_that_is_overridden_is_refused(own):
    with pytest.raises(UserError, match=r"`pair_coeff \* \* 1 1` overrides it"):
        own.new("BOX\npair_coeff 1 1 ${eps} 1\npair_coeff * * 1 1\nrun 0\n", "pe", "eps=0.5:2")


def test_the_design_reaches_the_corners_and_a_dry_run_counts_what_is_left(own, mdml):
    own.new(
        f"variable r equal 1\nvariable e equal 1\n{DIMER.replace('1 1 1 1', '1 1 $e 1')}",
        "E_pair",
        "r=1:2,e=1:3",
    )
    mdml("run", "own")
    states = read_table("own", "curated")[["r", "e"]].to_numpy().tolist()
    assert len(states) == 16
    assert all([r, e] in states for r in (1, 2) for e in (1, 3))
    [left] = json.loads(mdml("run", "own", "--dry-run", "--format", "json").stdout)
    assert (left["cases"], left["estimated_cpu_s"]) == (16, 0)


def test_a_variable_that_is_also_a_column_is_said_to_be_a_snapshot(own, caplog):
    deck = f"{LANGEVIN}variable hot equal temp\nthermo_style custom step temp v_hot\nthermo 5\nrun 500\n"
    own.new(deck, "hot", "T=1:2")
    assert "make the target hot:mean" in caplog.text
