"""The figures of a user's program: along its axes, of its ladders and metrics, and of its energy."""

import shutil

import pytest

from plots.test_rendering import assert_legible
from programs.program_support import invent
from support.plots import column, words
from support.sweeps import AXES, LOOP, MONEY, SPEED, lj, store_builds, store_lj, swept, with_fields
from wattmark import paths
from wattmark.findings import all_findings
from wattmark.plots.axes import MOST_BARS, OTHER_INPUTS
from wattmark.plots.catalogue import plots_of
from wattmark.plots.files import write_figures
from wattmark.plots.panels import MOST_PROBLEMS, UNLIKE
from wattmark.plots.render import figure_svg
from wattmark.records.model import Power
from wattmark.report import write_report
from wattmark.results.results import Results


def by_name(results):
    return {plot.name: plot for plot in plots_of(results) if plot.kind}


def bars(panel):
    return {bar.name: pytest.approx(bar.value.median) for bar in panel.bars}


def test_three_axes_on_two_systems_give_curves_bars_and_speed_ups():
    drawn = by_name(store_lj(systems="ab"))
    assert list(drawn) == [
        *("by_ranks", "results", "energy", "speed_up_ranks", "metric_loop", "by_size"),
        *("energy_by_ranks", "per_watt"),
    ]
    small, large = drawn["by_ranks"].panels
    assert (small.title, large.title) == ("size 10", "size 20")
    assert [entry.text for entry in small.key] == [
        f"{s} (CPU): build {b}" for s in "ab" for b in ("gcc", "clang")
    ]
    assert [(x, y.median) for x, y in large.curves[-1].points] == [(1, 250), (2, 450), (4, 750)]
    assert drawn["results"].panels[1].title == "ranks 4, size 20"
    assert list(bars(drawn["results"].panels[1]).values()) == [750, 937.5, 1500, 1875]
    assert column(drawn["speed_up_ranks"], "speed_up") == pytest.approx([1, 1.8, 3] * 8)
    assert column(drawn["speed_up_ranks"], "efficiency_pct") == pytest.approx([100, 90, 75] * 8)
    for name, plot in drawn.items():
        assert name == "by_size" or {
            len({r.get("size") for r in panel.results}) for panel in plot.panels
        } == {1}
        assert_legible(figure_svg(plot))


def test_efficiency_is_against_the_fewest_ranks_that_ran():
    plot = by_name(store_lj({"ranks": [2, 4]}))["speed_up_ranks"]
    assert column(plot, "efficiency_pct") == pytest.approx([100, 100 * 3 / 1.8 / 2])


def test_gpu_counts_keep_their_figures_beside_an_axis():
    def run(system, settings, repeat):
        return f"speed {100 * settings['devices'] ** 0.5}", 1, None

    workload = swept({"build": ["x", "y"]}, metrics=SPEED, gpus=[1, 4])
    drawn = by_name(invent({"repeats": 1, "workloads": {"job": workload}}, run, gpus=4))
    assert list(drawn) == ["scaling", "results", "efficiency"]
    assert column(drawn["efficiency"], "efficiency_pct") == [100, 50] * 2


@pytest.mark.parametrize(
    ("inputs", "fields", "has_speed_up"),
    [
        (lambda n: {"./in": "same", f"./solver.{n}": n}, lambda n: {"programs": [f"./solver.{n}"]}, True),
        (lambda n: {"./log": n}, lambda n: {"outputs": ["./log"]}, True),
        (lambda n: {"./in": n}, lambda n: {}, False),
        (lambda n: {f"./in.{n}": n}, lambda n: {}, False),
        (lambda n: {"./solver": n}, lambda n: {"programs": ["./solver"]}, False),
    ],
    ids=["a build for each", "an output", "an edited input", "an input for each", "rebuilt in between"],
)
def test_no_speed_up_spans_other_work(inputs, fields, has_speed_up):
    results = store_lj({"ranks": [1, 2]})
    results = with_fields(results, lambda own: {"inputs": inputs(str(own["ranks"]))} | fields(own["ranks"]))
    drawn, topics = by_name(results), [finding.topic for finding in all_findings(results)]
    assert ("speed_up_ranks" in drawn, "Scaling with ranks" in topics) == (has_speed_up, has_speed_up)
    assert ("There is no speed-up" in words(drawn["by_ranks"])) != has_speed_up


def test_builds_that_read_different_data_are_marked_and_not_ranked():
    results = with_fields(store_builds(), lambda own: {"inputs": {"./in": own["build"]}})
    assert by_name(results)["results"].panels[0].remarks == [OTHER_INPUTS]
    assert [finding.topic for finding in all_findings(results) if "build" in finding.topic] == []


@pytest.mark.parametrize(
    ("then", "ranks"),
    [
        ({}, [1, 2, 4]),
        ({"env": {"X": 1}}, [2, 4]),
        ({"sweep": {"ranks": [2, 4], "deck": {"big": 9}}}, [2, 4]),
    ],
)
def test_a_dropped_value_stays_on_its_curve_unless_the_rest_now_run_in_another_way(then, ranks):
    def store(axes, **keys):
        return invent({"repeats": 1, "workloads": {"lj": swept(axes, metrics=SPEED) | keys}}, lj)

    store({"ranks": [1], "deck": {"big": 8}})
    assert column(by_name(store({"ranks": [2, 4], "deck": {"big": 8}}, **then))["by_ranks"], "ranks") == ranks


def test_rows_and_bars_follow_the_config_for_names_and_size_for_numbers():
    sweep = {"n": ["10", "0.5", "9"], "build": ["z", "a10", "a9"]}
    results = store_lj(sweep)
    assert [(each.get("n"), each.get("build")) for each in results.all] == [
        (n, build) for n in ("0.5", 9, 10) for build in sweep["build"]
    ]
    assert list(bars(by_name(results)["results"].panels[0])) == ["build z", "build a10", "build a9"]


@pytest.mark.parametrize(
    "workload",
    [swept({"deck": ["O0", "O3"]}), {"command": ["./O0", "./O3"], "metric": r"loop (\S+)", "unit": "s"}],
)
def test_lone_bars_share_a_panel_that_says_they_are_not_alike(workload):
    drawn = by_name(store_builds(workload))
    assert {"results", "energy"} | ({"per_watt"} if "metric" in workload else set()) == drawn.keys()
    for plot in drawn.values():
        (panel,) = plot.panels
        assert (len(panel.bars), panel.remarks) == (2, [UNLIKE])


def test_a_build_is_drawn_by_its_joules_and_its_bill():
    drawn = by_name(store_builds(**MONEY))
    assert list(drawn) == ["results", "energy", "cost"]
    assert [bar.text for bar in drawn["energy"].panels[0].bars] == ["276 at 146 W", "17.0 at 128 W"]
    assert drawn["energy"].panels[0].axis.label == "J per run"
    (bill,) = drawn["cost"].panels
    assert (bill.axis.label, list(bars(bill).values())) == (
        "electricity for a million runs, EUR",
        [27.6, 1.7],
    )


def test_a_ladder_is_a_curve_over_its_sizes_and_its_wall_time_is_no_result():
    metrics = {"latency": {"pattern": r"(?P<bytes>\d+) (\S+)", "unit": "us"}}
    output = "\n".join(f"{size} {1 + size / 1000}" for size in (0, 2, 1024, 2**20))
    config = {"repeats": 1, "workloads": {"osu": {"command": "osu", "metrics": metrics}}}
    results = invent(config, lambda *_: (output, 3, 100))
    ((name, plot),) = by_name(results).items()
    (panel,) = plot.panels
    assert (name, panel.x.is_log) == ("metric_latency", True)
    assert panel.x.ticks == {1: "0", 2: "2", 1024: "1 KiB", 2**20: "1 MiB"}
    assert [y.median for _, y in panel.curves[0].points] == pytest.approx([1, 1.002, 2.024, 1049.576])
    assert [finding.headline for finding in all_findings(results)] == ["1.00 us"]


@pytest.mark.parametrize("systems", ["a", "ab"])
def test_every_judged_metric_is_drawn(systems):
    metrics = {name: {"pattern": rf"{name} (\S+)", "unit": "MB/s"} for name in ("triad", "copy", "atoms")}
    metrics["atoms"]["judged"] = False
    workloads = {"job": {"command": "x", "metrics": metrics | LOOP}}
    config = {"repeats": 1, "systems": dict.fromkeys(systems), "workloads": workloads}
    drawn = by_name(invent(config, lambda *_: ("triad 3\ncopy 2\natoms 9\nloop 1", 1, None)))
    assert list(drawn) == ["results", "metrics"]
    assert {metric for plot in drawn.values() for metric in column(plot, "metric")} == {
        "triad",
        "copy",
        "loop",
    }


def test_many_values_are_cut_to_the_best_and_counted():
    def run(system, settings, repeat):
        return f"speed {int(settings['build'][1:])}\nloop 1", 1, None

    sweep = {"deck": list("abcdefg"), "build": [f"b{index}" for index in range(1, MOST_BARS + 3)]}
    plot = by_name(store_lj(sweep, run=run, repeats=1))["results"]
    assert [len(panel.bars) for panel in plot.panels] == [MOST_BARS] * MOST_PROBLEMS
    assert min(column(plot, "median")) == 3
    assert f"summary.csv has {7 * (MOST_BARS + 2) - MOST_BARS * MOST_PROBLEMS} more results." in plot.notes


def test_a_point_that_failed_is_named_by_its_axes():
    results = store_lj(
        run=lambda s, own, r: ("", 1, None) if own["ranks"] == 4 else lj(s, own, r),
        sweep={"ranks": [1, 2, 4]},
    )
    assert "Failed: a (CPU) (ranks 4)." in by_name(results)["by_ranks"].notes


def test_values_stay_text_and_an_axis_may_have_the_name_of_a_built_in_setting():
    odd = ["$x^2$", "<b>&", "=1+1"]
    results = store_lj(
        {"flags2": odd, "mode": [0, 1], "precision": [32], "batch_size": ["s", "l"]}, repeats=1
    )
    assert all(f"flags2 {value}" in words(by_name(results)["results"]) for value in odd)
    write_report(results, paths.RESULTS)
    page = paths.REPORT.read_text()
    assert ("<b>&" in page, "flags2 &lt;b&gt;&amp;, mode 0, precision 32" in page) == (False, True)


def test_the_figures_of_an_axis_or_metric_go_with_it_and_a_users_copy_stays():
    workload = swept({"ranks": AXES["ranks"]}, metrics=SPEED | {"loop-time.2": LOOP["loop"]})
    write_figures(invent({"repeats": 1, "workloads": {"l-j": workload}}, lj), paths.FIGURES)
    assert (paths.FIGURES / "l-j-metric_loop-time.2.png").exists()
    shutil.copy(paths.FIGURES / "l-j-by_ranks.csv", paths.FIGURES / "l-j-by_ranks_old.csv")
    shutil.rmtree(paths.RESULTS / "box")
    write_figures(
        invent({"workloads": {"l-j": workload}, "repeats": 1}, lambda *_: ("", 1, None)), paths.FIGURES
    )
    assert [path.name for path in paths.FIGURES.glob("l-j*")] == ["l-j-by_ranks_old.csv"]


def test_imported_ladders_of_two_lengths_share_a_panel_and_lead():
    metrics = {"peak_gb_per_s": {"pattern": r"\d+ (\S+)", "unit": "GB/s", "take": "max"}}
    metrics["by_size"] = {"pattern": r"(?P<bytes>\d+) (\S+)", "unit": "GB/s"}
    for system, sizes in (("a", [1, 2]), ("b", [1, 2, 4])):
        workload = swept({"largest_bytes": sizes[-1]}, metrics=metrics)
        output = "\n".join(f"{size} {10 * size}" for size in sizes)
        config = {"repeats": 1, "systems": {system: None}, "workloads": {"job": workload}}
        results = invent(config, lambda *_, output=output: (output, 1, None))
    ladder, peak = by_name(results).values()
    assert (ladder.title, peak.title) == ("GB/s by bytes (higher is better)", "peak, GB/s (higher is better)")
    assert [[len(curve.points) for curve in panel.curves] for panel in ladder.panels] == [[2, 3]]
    assert [panel.remarks for panel in peak.panels] == [[UNLIKE]]


def test_energies_of_different_scopes_are_marked_bars_and_no_curves():
    results = store_lj({"ranks": [1, 2]}, systems="ab")
    for run in results.system("b").runs:
        (window,) = run.record.windows
        run.record.windows[0] = window.model_copy(update={"power": Power(node_w=50, scope="gpu")})
    plot = by_name(Results(results.study, [run for system in results.systems for run in system.runs]))[
        "energy"
    ]
    assert [bar.text for bar in plot.panels[0].bars] == ["111 ‡ at 200 W", "13.9 † at 50 W"]
    assert "SCOPES DIFFER" in words(plot)
