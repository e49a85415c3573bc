"""The poster's config, its layout, and its choice of what to show."""

import itertools
import math
import random
import shutil
from pathlib import Path

import pytest
from matplotlib.figure import Figure

from support.answers import store_decoding
from support.records import load_results, store_command, store_point
from wattmark.errors import UserError
from wattmark.findings import Finding, findings
from wattmark.plots.catalogue import plots_of
from wattmark.poster import layout, method, systems
from wattmark.poster.content import content, highlights, more_warnings
from wattmark.poster.selection import growing, named, on_one_axis, wanted
from wattmark.poster.source import DIGESTS, leave_source
from wattmark.poster.tiles import table_tile
from wattmark.records.store import Run
from wattmark.results.references import reference_systems
from wattmark.results.results import Results
from wattmark.study.loading import checked_study
from wattmark.study.poster import LARGEST_LOGO_BYTES, sides_mm


def poster(**section):
    return checked_study({"poster": section}).poster


def test_authors_are_one_string_or_a_list():
    assert poster(authors="Curie, M. and Noether, E.").authors == ["Curie, M. and Noether, E."]
    assert poster(authors=["M. Curie", "E. Noether"]).authors == ["M. Curie", "E. Noether"]


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ({"title": "x" * 301}, "poster.title: it has 301 characters"),
        ({"authors": ["x" * 500] * 2}, "poster.authors: it has 1,002 characters"),
        ({"size": "90x120"}, "poster.size: '90x120' is no size"),
        ({"size": "90 cm x 48 in"}, "is no size"),
        ({"size": "90x200 cm"}, "neither over twice the other"),
        ({"panels": []}, "poster.panels: it names 0 figures"),
        ({"text": {"conclusion": "x"}}, "Did you mean `conclusions`"),
        ({"colour": "navy"}, "poster.colour: 'navy' is no colour"),
        ({"logo": "absent.png"}, "poster.logo: there is no file .*absent.png"),
        ({"logo": "."}, "poster.logo: there is no file"),
    ],
)
def test_a_bad_section_is_refused(section, message):
    with pytest.raises(UserError, match=message):
        poster(**section)


@pytest.mark.parametrize("kind", ["png", "jpg", "svg", "pdf"])
def test_a_logo_is_known_by_its_content_and_a_damaged_one_is_refused(kind):
    logo = Path("our #1 logo.PNG")
    Figure((1, 1)).savefig(logo, format=kind)
    assert poster(logo=str(logo)).logo == str(logo)
    logo.write_bytes(
        logo.read_bytes()[: 20 if kind == "pdf" else logo.stat().st_size // 3]
    )  # a cut PDF is mended
    with pytest.raises(UserError, match="is no picture that can be typeset"):
        poster(logo=str(logo))


def test_a_huge_logo_is_refused():
    with Path("logo.png").open("wb") as stream:
        stream.truncate(LARGEST_LOGO_BYTES + 1)
    with pytest.raises(UserError, match="is larger than"):
        poster(logo="logo.png")


@pytest.mark.parametrize("seed", range(20))
def test_tiles_fill_the_area_and_each_has_the_room_it_needs(seed):
    chance = random.Random(seed)
    needs = [(chance.choice([*layout.CUTS]), chance.uniform(150, 700)) for _ in range(chance.randint(1, 14))]
    heights_pt = [{span: pt if span >= least else math.inf for span in layout.CUTS} for least, pt in needs]
    block = layout.lowest_block(heights_pt)
    room_pt = block.least_height_pt * chance.uniform(1, 1.3)
    places = list(layout.places(block, room_pt))
    assert all(at.height_pt >= least[at.span] - 1e-6 for at, least in zip(places, heights_pt, strict=True))
    assert sum(at.span * at.height_pt for at in places) == pytest.approx(layout.COLUMNS * room_pt)
    assert max(at.column + at.span for at in places) == layout.COLUMNS
    assert max(at.top_pt + at.height_pt for at in places) == pytest.approx(room_pt)
    for earlier, later in itertools.combinations(places, 2):
        is_above = earlier.top_pt + earlier.height_pt <= later.top_pt + 1e-6
        assert is_above or earlier.column + earlier.span <= later.column


def test_short_tiles_are_stacked_beside_a_tall_one():
    heights_pt = [{span: pt if span >= 6 else math.inf for span in layout.CUTS} for pt in (400, 100, 300)]
    places = layout.places(layout.lowest_block(heights_pt), 800)
    assert list(places) == [(0, 6, 0, 800), (6, 6, 0, 200), (6, 6, 200, 600)]


def test_a_short_tile_need_not_be_stretched_beside_a_tall_one():
    heights_pt = [{span: pt if span >= 6 else math.inf for span in layout.CUTS} for pt in (400, 100)]
    assert [layout.lowest_block(heights_pt, is_even).least_height_pt for is_even in (False, True)] == [
        400,
        500,
    ]


def test_neither_a_warning_nor_the_results_are_crowded_out():
    found = [Finding("a", str(index), "") for index in range(5)]
    warnings = [Finding("b", str(index), "", True) for index in range(5)]
    assert highlights([*found, warnings[0]]) == [*found[:3], warnings[0]]
    assert highlights([*warnings, *found]) == [*warnings[:2], *found[:2]]


def workloads_plots(**config):
    return [plot for plot in plots_of(load_results(repeats=1, **config)) if plot.kind]


def test_fewer_settings_lose_no_system():
    for count in (1, 2):
        for precision, rate in (("fp32", 100), ("tf32", 200), ("fp16", 300)):
            store_point("a", [rate * count], precision=precision, devices=count)
        store_point("b", [50 * count], precision="bf16", devices=count)
    scaling = next(plot for plot in workloads_plots() if plot.name == "scaling")
    steps = [
        sorted(each.value.median for each in part.results if each.devices == 1) for part in growing(scaling)
    ]
    assert steps == [[50, 100], [50, 100, 300], [50, 100, 200, 300]]


def test_the_overview_leads_a_few_figures_and_what_the_config_asked_for_is_among_them():
    for system, count in itertools.product("ab", (1, 2)):
        store_point(system, [100 * count], devices=count, power_w=300)
        store_command(system, [10 * count], "solve", "cells/s", devices=count, power_w=300)
    results = load_results(repeats=1, electricity_price=0.2)
    stems = [plot.stem for plot in wanted(plots_of(results), findings(results))]
    assert (stems[:2], len(stems)) == (["overview", "resnet50-scaling"], 6)
    assert {"resnet50-cost", "solver-scaling"} <= set(stems)


def test_systems_with_a_panel_each_share_one_axis():
    for (system, speed), (precision, rate) in itertools.product(
        (("a", 1), ("b", 2)), (("fp32", 100), ("fp16", 300))
    ):
        store_point(system, [speed * rate], precision=precision)
    (panel,) = on_one_axis(named(workloads_plots(), "resnet50-precision")).panels
    bars = [(bar.name, bar.value.median) for bar in panel.bars]
    assert bars == [("a, fp32", 100), ("b, fp32", 200), ("a, fp16", 300), ("b, fp16", 600)]


@pytest.mark.parametrize(
    ("size", "sides"),
    [
        ("a1", (594, 841)),
        ("A0, Landscape", (1189, 841)),
        ("36\N{NO-BREAK SPACE}x48in", (914.4, 1219.2)),
        ("90 cm x 120,5 cm", (900, 1205)),
    ],
)
def test_a_size_is_read_as_people_write_it(size, sides):
    assert sides_mm(poster(size=size).size) == pytest.approx(sides)


def test_an_edited_source_is_kept_and_an_unedited_one_is_replaced():
    def draw(**files):
        shutil.rmtree("new", ignore_errors=True)
        Path("new").mkdir()
        for name, text in files.items():
            Path("new", name).write_text(text)
        leave_source(Path("new"), Path("left"))
        return {
            str(path.relative_to("left")): path.read_text()
            for path in Path("left").rglob("*")
            if path.is_file() and path.name != DIGESTS
        }

    draw(poster="first", plot="first")
    Path("left", "mine").write_text("mine")
    assert draw(poster="second") == {"poster": "second", "mine": "mine"}
    Path("left", "poster").write_text("edited")
    kept = {"poster": "third", "mine": "mine", "edited-1/poster": "edited", "edited-1/mine": "mine"}
    assert draw(poster="third") == draw(poster="third") == kept


def test_the_table_names_the_settings_that_tell_its_rows_apart():
    store_command("a", [10], "./p_O0", "cells/s")
    store_command("b", [130], "./p_O3", "cells/s")
    rows = table_tile(load_results(repeats=1)).words["rows"]
    assert [row[0] for row in rows] == ["solver, ./p_O0", "solver, ./p_O3"]


def test_results_are_counted_and_named_as_the_table_lists_them():
    store_decoding("a", 700, batch=1)
    stored = load_results().system("a").runs[0]
    first = stored.record.windows[0]
    windows = [first.model_copy(update={"params": {"batch_size": batch}}) for batch in (1, 32)]
    run = Run(stored.folder, stored.record.model_copy(update={"windows": windows}))
    results = Results(checked_study({"repeats": 1}), [run])
    assert [row[0] for row in table_tile(results).words["rows"]] == [
        f"Language model decode, bf16, batch {batch}, 1b model, sequence 1024, tuned code, PyTorch"
        for batch in (1, 32)
    ]
    assert "2 results" in content(results, [])["extent"]
    assert dict(method.paragraphs(results, [], []))["Flags"] == "Of 2 results, none is flagged."


def test_a_warning_that_has_no_room_is_counted():
    warnings = [Finding("Fault", str(index), "", is_warning=True) for index in range(3)]
    assert (more_warnings(warnings[:2]), more_warnings(warnings)) == ("", "report.html has 1 more warning.")


def test_what_was_imported_is_not_described_as_measured():
    (logged,) = reference_systems(["h100"])
    records = [run.record for run in logged.runs if run.record.point.workload == "resnet50"]
    runs = [Run(Path("old", "series-0", "resnet50", each.point.key, "run"), each) for each in records]
    results = Results(checked_study({}), runs)
    texts = dict(method.paragraphs(results, [], []))
    assert texts["Protocol"] == "Each number is the median of 3 runs, and whiskers show their range."
    assert "timed steps" not in texts["Power"]
    assert "3 results of old" in texts["Origin"]
    card = systems.card(results.system("old"), results)
    assert (card["origin"], card["facts"][0]) == ("Imported", "ResNet-50 on 1 GPU")
    assert [box["parent"] for box in card["diagram"]["boxes"]] == [None]


def test_the_method_says_where_power_covers_a_whole_command():
    def said():
        return dict(method.paragraphs(load_results(), [], []))["Power"]

    store_command("a", [10], "run", "cells/s", power_w=200, flags=["whole_command"])
    assert ("covers the whole command" in said(), "timed steps" in said()) == (True, False)
    store_point("a", [100], power_w=200)
    assert "start-up included, for solver. Otherwise it covers the timed steps." in said()
