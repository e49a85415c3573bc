"""Over generated studies, a finding never says other than the figures, the tables and `compare` do."""

import functools
import itertools
import random
import re
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from support.folder import command
from support.records import gpu_node
from wattmark.commands.comparison_output import Series, as_data
from wattmark.commands.selection import Selection
from wattmark.findings import all_findings
from wattmark.plots.catalogue import plots_of
from wattmark.records.model import Check, Metric, Point, Power, Record, Window
from wattmark.records.store import Run
from wattmark.results.results import Results
from wattmark.study.config import System
from wattmark.study.loading import checked_study
from wattmark.study.points import expand
from wattmark.tables.spreadsheet import read_table
from wattmark.tables.writing import write_tables
from wattmark.words import number

STUDIES, SWEPT_STUDIES = 24, 12
UNITS = ["steps/s", "tokens/s/GPU", "s", "GF", "marks"]
FLAGS = [*[[]] * 25, ["gpu_shared"], ["thermal_throttling"], ["loss_not_finite"]]
BATCHES = {"one": 1, "a thousand": 1e3, "a million": 1e6, "a billion": 1e9}
JOULES = {"mJ": 1e-3, "J": 1, "kJ": 1e3, "Wh": 3600}
NETWORK = {"engine": "jax", "mode": "training", "xla": True}


def points(generator, vendor, unit):
    """What one system ran under one `env`: the workload, its kind, its unit and its settings."""
    program = {"command": generator.choice(["run", "run", "./p_O3"]), "metric": r"rate: (\S+)"}
    batch = generator.choice([64, 64, 64, 256])
    for devices in generator.choice([[1], [1, 4], [1, 2, 4], [1, 2]]):
        yield "solver", "command", unit, program | {"devices": devices}
        for precision in ("fp32", "bf16"):
            settings = NETWORK | {"devices": devices, "precision": precision, "batch_size": batch}
            yield "resnet50", "resnet50", "images/s", settings
    for backend in generator.sample(
        ["opencl", "cuda" if vendor == "nvidia" else "hip"], generator.randint(1, 2)
    ):
        yield "kde", "kde", "G pairs/s", {"devices": 1, "backend": backend}


def stored(runs, system, series, record):
    point = record.point
    runs.append(
        Run(
            Path("results", system, f"series-{series}", point.workload, point.key, f"run-{len(runs)}"), record
        )
    )


def swept(seed):
    """A program with a problem, a parallel axis and a choice, of which some points are missing."""
    generator, runs, systems = random.Random(seed), [], {}
    unit, noise = generator.choice(["steps/s", "s", "ms/step", "marks"]), generator.choice([0.002, 0.02])
    builds = ["gcc", "clang", "-O3 $x"][: generator.randint(2, 3)]
    sweep = {"ranks": generator.choice([[1, 2], [2, 8, 16]]), "size": [10, 20], "build": builds}
    workload = {"command": "run {ranks} {size} {build}", "sweep": sweep, "metric": "(.*)", "unit": unit}
    config = {"workloads": {"app": workload}, "tolerance": generator.choice([1, 5]), "electricity_price": 0.3}
    metric = Metric(name="result", unit=unit, better="higher" if unit in ("steps/s", "marks") else "lower")
    for name in "abc"[: generator.randint(1, 3)]:
        systems[name] = {"price": generator.choice([5000, 8000])}
        scope, speed = generator.choice(["cpu", "cpu", "cpu", "cpu+gpu"]), generator.choice([1, 1.02, 1.4])
        for planned in expand(checked_study(config), name, System(), gpu_node(0)):
            own = planned.point.settings
            rate = 1e4 * speed * own["ranks"] ** 0.8 / own["size"] ** 2 * generator.choice([1, 1.01, 1.3, 3])
            node_w = generator.choice([100, 130, 300])
            for repeat in range(1, 1 + generator.choice([0, 1, *[3] * 8])):
                seconds = 1000 / rate * generator.gauss(1, noise)
                window = Window(
                    start_s=0,
                    end_s=seconds,
                    metrics=[
                        metric.model_copy(
                            update={"value": seconds if metric.better == "lower" else 1000 / seconds}
                        )
                    ],
                    check=Check(passed=True, detail="invented"),
                    flags=generator.choice([*FLAGS[:-1], *[[]] * 50]),
                    power=Power(node_w=node_w, scope=scope),
                )
                started_at = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=len(runs))
                fields = {"repeat": repeat, "status": "ok", "headline": metric, "started_at": started_at}
                stored(
                    runs, name, 1, Record(point=planned.point, node=gpu_node(0), windows=[window], **fields)
                )
    return Results(checked_study(config | {"systems": systems}), runs)


def generated(seed):
    generator, clock, runs, systems = random.Random(seed), itertools.count(), [], {}
    unit, noise = generator.choice(UNITS), generator.choice([0.002, 0.02])
    for name in "abcd"[: generator.randint(1, 4)]:
        vendor, scope = generator.choice(["nvidia", "amd"]), generator.choice(["gpu", "gpu", "cpu+gpu", None])
        node = gpu_node(generator.choice([4, 4, 4, 2]), vendor=vendor)
        systems[name] = {"price": generator.choice([50_000, 80_000])} if generator.random() < 0.7 else {}
        for series, env in generator.choice([[(1, "")], [(1, "A"), (1, "B")], [(1, ""), (2, "")]]):
            speed = generator.choice([100, 102, 105, 130, 200])
            for workload, kind, own_unit, settings in points(generator, vendor, unit):
                devices = settings["devices"]
                if devices > len(node.gpus) or generator.random() < 0.1:
                    continue
                settings |= {"device_kind": "gpu"} | ({"env": {"MODE": env}} if env else {})
                point = Point(workload=workload, kind=kind, revision=1, settings=settings)
                total = speed * devices**0.9 * generator.choice([1, 1, 1.5])
                value = {"s": 1e4 / total, "tokens/s/GPU": total / devices}.get(own_unit, total)
                metric = Metric(name="result", unit=own_unit, better="lower" if own_unit == "s" else "higher")
                node_w = devices * generator.choice([300, 400])
                for repeat in range(1, 1 + generator.choice([1, 3, 3, 3])):
                    measured = value * generator.gauss(1, noise)
                    window = Window(
                        start_s=0,
                        end_s=measured if own_unit == "s" else 10,
                        metrics=[metric.model_copy(update={"value": measured})],
                        check=Check(passed=True, detail="invented"),
                        flags=generator.choice(FLAGS),
                        power=Power(node_w=node_w, scope=scope) if scope else Power(),
                    )
                    is_ok = generator.random() > 0.03
                    record = Record(
                        point=point,
                        repeat=repeat,
                        status="ok" if is_ok else "crashed",
                        headline=metric,
                        started_at=datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=next(clock)),
                        node=node,
                        device_ids=",".join(map(str, range(devices))),
                        windows=[window] if is_ok else [],
                    )
                    stored(runs, name, series, record)
    config = {"systems": systems, "tolerance": generator.choice([1, 5, 5]), "electricity_price": 0.3}
    return Results(checked_study(config | {"workloads": {"solver": command("run", unit=unit)}}), runs)


class Outputs:
    """What a reader could check a finding against."""

    def __init__(self, results):
        self.results = results
        write_tables(results, Path("results"))
        self.summary, self.cost = (read_table(Path("results", f"{name}.csv")) for name in ("summary", "cost"))
        self.figures = defaultdict(list)
        for plot in plots_of(results):
            self.figures[plot.subject, plot.declared_as] += plot.rows

    def drawn(self, figure, result):
        """The figure's CSV rows for this system and setting, whichever series or `env` it took them from."""
        wanted = {key: result.get(key) for key in ("devices", "precision", "batch_size", *result.axes)}
        wanted |= {"system": result.system.name, "backend": result.backend}
        return [row for row in self.figures[result.name, figure] if wanted.items() <= row.items()]

    @functools.cache  # noqa: B019
    def _compared(self, *sides):
        """Each side is a system, a series and a build."""
        axes, study, series = ["build"] * (sides[0][2] != sides[1][2]), self.results.study, []
        for system, own, build in sides:
            whole = Selection(system.name, own, {}, system.runs_in(own), [])
            series.append(Series.of(study, whole.narrowed("build", build) if axes else whole, axes))
        return [row for row in as_data(*series, fail_on=[])["compared"] if row["b"]]

    def compared(self, base, other):
        """The row of `compare` for these two numbers. It is empty if it does not pair them."""
        rows = self._compared(*((each.system, each.series, each.get("build")) for each in (base, other)))
        wanted = base.value.median, other.value.median
        return next((row for row in rows if (row["a"]["median"], row["b"]["median"]) == wanted), {})

    def verdict(self, base, other):
        return self.compared(base, other).get("verdict")


def row_of(rows, result):
    wanted = result.system.name, result.series, result.point.key
    return next(row for row in rows if (row["system"], int(row["series"]), row["point"]) == wanted)


def total(row):
    """Of all its GPUs. More is better."""
    value = float(row["median"]) * (int(row["devices"]) if row["unit"].endswith("/GPU") else 1)
    return 1 / value if row["better"] == "lower" else value


def a_day(row):
    """What a node does in a day of a time, or else its rate."""
    return total(row) * {"s": 86_400, "ms/step": 86_400_000}.get(row["unit"], 1)


def joules(row):
    """For a run, or else for a step."""
    if row["unit"] == "s":
        return float(row["energy_j"])
    return float(row["power_w"]) / total(row) / (1000 if row["unit"] == "ms/step" else 1)


def check_number(outputs, finding, evidence):
    """Against a sum of our own from the summary's cells, and against the figure. True if it is drawn."""
    result, row = evidence.result, row_of(outputs.summary, evidence.result)
    assert (row["current"], "loss_not_finite" in row["flags"]) == ("true", False)
    figure, column, expected = "scaling", "median", float(row["median"])
    quoted = evidence.value.median
    if evidence.quantity == "per_watt":
        figure, column, expected = "per_watt", "per_watt", total(row) / float(row["power_w"])
    elif evidence.quantity == "per_price":
        figure, column, quoted = "cost", "per_price", quoted / 1000
        expected = a_day(row) / float(row_of(outputs.cost, result)["price"])
    elif evidence.quantity == "bill":
        count = next(count for word, count in BATCHES.items() if f" for {word} " in finding.topic)
        figure, column, expected = "cost", "cost_per_million", 0.3 * joules(row) / 3.6
        quoted *= 1e6 / count
    elif evidence.quantity == "joules_each":
        figure, column, expected = "energy", "joules_each", joules(row)
        quoted *= JOULES[evidence.unit.split()[0]]
        assert float(row_of(outputs.cost, result)[column]) == pytest.approx(quoted)
    elif evidence.quantity == "efficiency" and result.axes:
        few = row_of(outputs.summary, finding.evidence[-1].result)
        assert [few[key] for key in ("system", "size", "build")] == [
            row[key] for key in ("system", "size", "build")
        ]
        assert f" {number(total(row) / total(few))} times as fast" in finding.text
        figure, column = "efficiency", "efficiency_pct"
        expected = 100 * total(row) / total(few) * int(few["ranks"]) / int(row["ranks"])
        assert finding.headline == f"{expected:.1f}% efficient"
    elif evidence.quantity == "efficiency":
        one = row_of(outputs.summary, finding.evidence[-1].result)
        assert (one["devices"], one["series"], row["unit"] == "marks") == ("1", row["series"], False)
        figure, column = "efficiency", "efficiency_pct"
        expected = 100 * total(row) / total(one) / result.devices
        assert finding.headline == f"{expected:.1f}%"
    assert quoted == pytest.approx(expected)
    if evidence in finding.evidence[:2] and evidence.quantity != "efficiency":
        assert number(evidence.value.median) in finding.text
    drawn = outputs.drawn(figure, result)
    assert [each[column] for each in drawn] == pytest.approx([quoted] * len(drawn))
    return bool(drawn)


def check_ranges_and_watts(outputs, finding):
    """Each that the sentence prints is in the summary, in a row that the finding rests on."""
    rows = [row_of(outputs.summary, each.result) for each in finding.evidence]
    watts = re.findall(r" at ([\d,]+) W", finding.text)
    assert set(watts) <= {f"{float(row['power_w']):,.0f}" for row in rows if row["power_w"]}
    if {each.quantity for each in finding.evidence} & {"per_price", "bill", "joules_each"}:
        return watts, []
    ends = ("per_watt_min", "per_watt_max") if finding.topic == "Per watt" else ("min", "max")
    ranges = re.findall(r"(?:\(|repeats span )([\d.,]+) to ([\d.,]*\d)", finding.text)
    assert set(ranges) <= {tuple(number(float(row[end])) for end in ends) for row in rows}
    return watts, ranges


def check_headline(finding, ratio):
    """Read as a passer-by would read it, it gives the ratio, and names the right side."""
    name, figure, sign, word = re.fullmatch(r"(?:(.+): )?([\d.]+)(\S) (.+)", finding.headline).groups()
    factor = float(figure)
    if word.endswith(" energy"):
        factor = 1 / (1 + factor / (-100 if word == "less energy" else 100))
        assert 1 / factor == pytest.approx(1 / ratio if factor > 1 else ratio, abs=0.006)
        factor = ratio if factor > 1 else 1 / ratio
    elif sign == "%":
        factor = 1 + factor / (-100 if word in ("slower", "worse") else 100)
    assert factor == pytest.approx(ratio if factor > 1 else 1 / ratio, abs=0.006, rel=0.006)
    named = finding.evidence[0 if factor > 1 else 1].result
    assert (
        not name
        or name == named.get("build")
        or name.split()[0] in (named.system.name, named.get("precision"))
    )


def check_energy(outputs, finding, factor):
    sides = finding.evidence[:2][:: -1 if finding.is_of_laggard else 1]
    rows = [row_of(outputs.summary, each.result) for each in sides]
    assert rows[0]["power_scope"] == rows[1]["power_scope"] != ""
    assert joules(rows[0]) / joules(rows[1]) == pytest.approx(factor, abs=0.0051)


def check_ratio(outputs, finding):
    ahead, behind = finding.evidence[:2]
    is_energy = ahead.quantity == "joules_each"
    ratio = (ahead.value.median / behind.value.median) ** (
        -1 if is_energy or ahead.unit in ("s", "ms/step") else 1
    )
    assert ratio > 1
    if is_energy:
        assert float(re.search(r"takes (\S+)% less", finding.text)[1]) == pytest.approx(
            100 - 100 / ratio, abs=0.51
        )
        there, back = (
            outputs.compared(a.result, b.result)["energy"] for a, b in ((behind, ahead), (ahead, behind))
        )
        assert (there["verdict"], back["verdict"]) == ("less", "more")
        assert there["a_j"] / there["b_j"] == pytest.approx(ratio)
    elif said := re.search(r" is (\S+)% (faster|slower) than ", finding.claim):
        assert float(said[1]) == pytest.approx(
            100 * (ratio - 1 if said[2] == "faster" else 1 - 1 / ratio), abs=0.51
        )
    else:
        assert f" {number(ratio)} times " in finding.claim
    if said := re.search(r", on (\S+)% (less|more) energy", finding.claim):
        check_energy(outputs, finding, 1 + float(said[1]) / (100 if said[2] == "more" else -100))
    check_headline(finding, ratio)
    if finding.topic == "Precision":
        drawn = [
            row["speed_up"] for each in (ahead, behind) for row in outputs.drawn("precision", each.result)
        ]
        assert len(drawn) < 2 or drawn[0] / drawn[1] == pytest.approx(ratio)
    elif finding.topic.endswith(" build"):
        first, second = (re.escape(each.result.get("build")) for each in (ahead, behind))
        assert re.search(rf"^{first} .* (as|than) {second} in ", finding.text)
        assert outputs.drawn("energy" if is_energy else "scaling", behind.result)
    else:
        first, second = (
            each.result.system.name for each in (ahead, behind)[:: -1 if finding.is_of_laggard else 1]
        )
        assert re.match(rf"{first} .* (as|of|than) {second}\b", finding.text)
    if finding.topic == "Per watt":
        assert outputs.verdict(ahead.result, behind.result)
        assert len({row_of(outputs.summary, each.result)["power_scope"] for each in finding.evidence}) == 1


def check_against_compare(outputs, finding):
    first, second, *others = (each.result for each in finding.evidence)
    words = outputs.verdict(first, second), outputs.verdict(second, first)
    if finding.ratio:
        # `failed` is the word for a point with a crashed repeat, whatever its other repeats show.
        assert words[0] in ("slower", "failed")
        assert words[1] in ("faster", "failed")
        leader = max(first, second, *others, key=lambda result: result.merit)
        assert {outputs.verdict(leader, each) for each in others if each is not leader} <= {
            "slower",
            "failed",
        }
    elif finding.headline == "Not the same work":
        assert (words, "times" in finding.text) == ((None, None), False)
    else:
        assert None not in words
        assert others or words != ("slower", "faster")


def check_best(outputs, finding):
    row = row_of(outputs.summary, finding.evidence[0].result)
    ours = (
        each for each in outputs.summary if (each["workload"], each["current"]) == (row["workload"], "true")
    )
    ours = [each for each in ours if each["metric"] == "result"]
    if size := row.get("size"):  # the largest of the problems that most systems share
        shared = {size: {each["system"] for each in ours if each["size"] == size} for size in ("20", "10")}
        assert size == max(shared, key=lambda size: len(shared[size]))
        ours = [each for each in ours if each["size"] == size]
    assert total(row) == max(total(each) for each in ours if each["median"] and "loss" not in each["flags"])


def check_tally(outputs, finding):
    """Its count of settings is that of the pairs which `compare` calls faster one way and slower the other."""
    if not (
        said := re.search(
            r"ahead in (all|\d+)(?: of the)? (\d+) settings[^,.]*(?:, and behind in (\d+))?", finding.text
        )
    ):
        return False
    ours, theirs = (each.result for each in finding.evidence[:2])

    def side(like):
        own = (each for each in outputs.results.shown if each.system is like.system and each.value)
        if finding.topic.endswith(" build"):
            return {
                (each.get("size"), each.get("ranks")): each
                for each in own
                if each.get("build") == like.get("build")
            }
        return {(each.get("size"), each.get("ranks"), each.get("build")): each for each in own}

    a, b = side(ours), side(theirs)
    words = Counter(
        (outputs.verdict(b[key], a[key]), outputs.verdict(a[key], b[key])) for key in a.keys() & b.keys()
    )
    counts = words["faster", "slower"], words.total(), words["slower", "faster"]
    assert (int(said[2] if said[1] == "all" else said[1]), int(said[2]), int(said[3] or 0)) == counts
    return True


def checked(studies):
    """How often each kind of number and finding came up."""
    seen = Counter()
    for seed, results in enumerate(studies):
        outputs = Outputs(results)
        for finding in (finding for finding in all_findings(results) if finding.evidence):
            print(seed, finding.text)  # the last line is the one that failed
            seen.update(each.quantity for each in finding.evidence if check_number(outputs, finding, each))
            watts, ranges = check_ranges_and_watts(outputs, finding)
            seen.update(watts=len(watts), ranges=len(ranges))
            if finding.ratio:
                seen["energy"] += finding.claim.endswith(" energy")
                check_ratio(outputs, finding)
                seen[finding.topic] += 1
            if finding.topic in ("System against system", "Choice of build"):
                check_against_compare(outputs, finding)
                seen.update({finding.headline: 1, "tally": check_tally(outputs, finding)})
            elif finding.topic == finding.evidence[0].result.title or finding.topic.endswith(" training"):
                check_best(outputs, finding)
                seen["best"] += 1
    return seen


def test_every_number_and_ranking_agrees_with_the_figures_the_tables_and_compare():
    seen = checked(map(generated, range(STUDIES)))
    kinds = ["result", "per_watt", "per_price", "bill", "efficiency", "best", "Precision", "watts", "ranges"]
    kinds += [
        "System against system",
        "Per watt",
        "For the price",
        "No clear difference",
        "Not the same work",
        "energy",
    ]
    assert {kind: seen[kind] for kind in kinds if seen[kind] < 3} == {}


def test_so_do_those_of_a_program_with_axes():
    seen = checked(map(swept, range(SWEPT_STUDIES)))
    kinds = [
        "result",
        "joules_each",
        "per_price",
        "bill",
        "efficiency",
        "best",
        "tally",
        "No clear difference",
    ]
    kinds += ["System against system", "Choice of build", "Energy by build", "Energy to solution"]
    assert {kind: seen[kind] for kind in kinds if seen[kind] < 3} == {}
