"""A program's joules for a run or for a piece of its work, and what they cost."""

import pytest

from support.folder import StudyFolder
from support.records import load_results, make_tables, store_command
from support.sweeps import MONEY, store_builds, store_lj
from wattmark.findings import all_findings
from wattmark.plots.catalogue import plots_of
from wattmark.plots.solution import UNKNOWN_WORK
from wattmark.records.flags import COVERS_COMMAND, WHOLE_COMMAND
from wattmark.report import sheets
from wattmark.results.energy import energy_of, energy_verdict
from wattmark.results.results import Results
from wattmark.words import batch_for, energy_amount, things


@pytest.mark.parametrize(
    ("value", "unit", "flags", "joules", "piece", "is_known"),
    [
        (8, "s", [], 2000, "per run", True),
        (8000, "ms", ["whole_command"], 2000, "per run", True),
        (50, "steps/s", [], 4, "per step", True),
        (100, "ns/day", [], 172_800, "per ns", True),
        (20, "ms/step", [], 4, "per step", True),
        (0.24, "hours/ns", [], 172_800, "per ns", True),
        # None of these says how much work the run did.
        (50, "steps/s", ["whole_command"], 2000, "per run", False),
        (20, "ms/step", ["whole_command"], 2000, "per run", False),
        (3, "us", [], 2000, "per run", False),
        (20, "ms/token", [], 2000, "per run", False),
        (8, "core-hours", [], 2000, "per run", False),
        (7, "marks", [], 2000, "per run", False),
    ],
)
def test_energy_is_for_a_known_piece_of_work_or_is_not_ranked(value, unit, flags, joules, piece, is_known):
    better = "higher" if unit in ("steps/s", "ns/day", "marks") else "lower"
    for system, power_w in (("a", 200), ("b", 100)):  # for 10 s
        store_command(system, [value] * 3, "x", unit, better, power_w=power_w, flags=flags)
    results = load_results()
    a, b = results.current
    energy = energy_of(a, a.power)
    assert (energy.joules.median, energy.piece, bool(energy.work)) == (
        pytest.approx(joules),
        piece,
        is_known,
    )
    assert (getattr(energy_verdict(energy, energy_of(b, b.power), 5), "word", None)) == (
        "faster" if is_known else None
    )
    assert ("Energy to solution" in [finding.topic for finding in all_findings(results)]) == is_known


@pytest.mark.parametrize("other", [{"scope": "gpu"}, {"flags": ["whole_command"]}])
def test_energies_that_cover_different_things_are_not_compared(other):
    store_command("a", [8] * 3, "x", "s", "lower", power_w=200)
    store_command("b", [8] * 3, "x", "s", "lower", power_w=100, **other)
    results = load_results()
    assert energy_verdict(*(energy_of(each, each.power) for each in results.current), 5) is None
    assert [each.ratio for each in all_findings(results) if each.topic == "Energy to solution"] == [None]


def test_a_time_has_a_row_of_costs():
    store_command("a", [8], "x", "s", "lower", power_w=360, devices=8)
    make_tables(systems={"a": {"price": 5400}}, **MONEY)
    (row,) = StudyFolder.table("cost")
    assert (row["counted"], row["rate_unit"], row["notes"]) == ("runs", "runs/day", "")
    columns = ("per_price", "joules_each", "energy_j", "kwh_per_million", "cost_per_million", "cost_per_run")
    assert [float(row[column]) for column in columns] == pytest.approx([2, 3600, 3600, 1000, 360, 0.00036])


def test_a_build_is_told_by_its_time_its_joules_and_its_bill():
    found = {finding.topic: finding for finding in all_findings(store_builds(**MONEY))}
    assert {topic: finding.headline for topic, finding in found.items()} == {
        "job": "0.133 s",
        "Choice of build": "O3: 14.2\N{MULTIPLICATION SIGN} as fast",
        "Energy by build": "O3: 94% less energy",
        "Energy to solution": "17.0 J per run",
        "Electricity for a million runs": "1.70 EUR",
    }
    assert "it takes 17.0 J per run against 276." in found["Energy by build"].text


def test_a_list_of_commands_gives_each_ones_joules_and_no_ratio():
    results = store_builds({"command": ["./O0", "./O3"], "metric": r"loop (\S+)", "unit": "s"})
    (finding,) = (each for each in all_findings(results) if each.topic == "Energy to solution")
    assert (finding.headline, finding.ratio) == ("17.0 J per run", None)
    assert "./O0 takes 276 J per run" in finding.text


def test_findings_quote_the_largest_problem_and_count_the_other_settings():
    found = {finding.topic: finding for finding in reversed(all_findings(store_lj(systems="ab")))}
    assert found["lj"].detail.startswith("It ran on the CPU (ranks 4, size 20, build clang) at 200 W")
    assert found["Choice of build"].text == (
        "clang is 25% faster than gcc in lj. On b (CPU, ranks 4, size 20), it gives 1,875 steps/s against "
        "1,500. clang is clearly ahead in all 6 settings that both ran."
    )
    assert found["Energy by build"].headline == "clang: 20% less energy"
    assert found["Scaling with ranks"].headline == "75.0% efficient"


@pytest.mark.parametrize(
    ("joules", "text"),
    [
        (2e-5, "20.0 \N{MICRO SIGN}J"),
        (0.02, "20.0 mJ"),
        (276, "276 J"),
        (5e4, "50.0 kJ"),
        (9e5, "250 Wh"),
        (9e7, "25.0 kWh"),
    ],
)
def test_joules_are_given_in_a_unit_that_suits_them(joules, text):
    assert energy_amount(joules) == text


@pytest.mark.parametrize(
    ("cost", "counted", "text"),
    [
        (2, "runs", "one run"),
        (0.5, "ns", "one ns"),
        (3, "queries", "one query"),
        (1e-4, "runs", "a thousand runs"),
        (1e-7, "steps", "a million steps"),
    ],
)
def test_a_bill_is_for_as_many_as_make_a_sum_worth_printing(cost, counted, text):
    assert things(batch_for(cost)[0], counted) == text


@pytest.mark.parametrize(
    ("loops_s", "unsteady", "headline"),
    [((2, 1), "xy", "y: 40% less energy"), ((2, 1), "y", "y: 40% less energy"), ((2, 2), "xy", None)],
)
def test_whole_commands_with_a_rate_compare_where_their_own_times_show_the_same_work(
    loops_s, unsteady, headline
):
    def run(system, settings, repeat):
        speed, loop_s = {"x": (500, loops_s[0]), "y": (1000, loops_s[1])}[settings["build"]]
        return f"speed {speed}\nloop {loop_s}", loop_s + 0.5, 100

    results = store_lj({"build": ["x", "y"]}, run=run)
    for each in results.systems[0].runs:
        (window,) = each.record.windows
        window.power.notes.append(COVERS_COMMAND)
        window.flags.extend([WHOLE_COMMAND] if each.record.point.settings["build"] in unsteady else [])
    results = Results(results.study, results.systems[0].runs)
    assert {each.topic: each.headline for each in all_findings(results)}.get("Energy by build") == headline
    (plot,) = (each for each in plots_of(results) if each.name == "energy")
    assert (plot.panels[0].axis.label, UNKNOWN_WORK in plot.notes) == ("J per run", not headline)


def test_the_reports_bills_of_one_workload_are_for_the_same_number_of_runs():
    (table,) = sheets.cost(store_builds(**MONEY))
    assert [[cell.text for cell in row.cells[3:7]] for row in table.rows] == [
        ["a million runs", "76.67", "kWh", "27.6"],
        ["a million runs", "4.722", "kWh", "1.7"],
    ]
