"""The poster's config, its layout, and its choice of what to show."""

import itertools
import math
import random
from pathlib import Path

import matplotlib as mpl
import pytest
from matplotlib.figure import Figure
from poster_support import draw_tables_of_figures

from support.records import make_tables, store_point
from wattmark import paths
from wattmark.errors import UserError
from wattmark.figures.data import read_data
from wattmark.publishing.catalogue import catalogue
from wattmark.publishing.findings import Finding
from wattmark.publishing.poster import axes, layout, method
from wattmark.publishing.poster.chart import Chart
from wattmark.publishing.poster.content import Tables, highlights
from wattmark.publishing.poster.narrowing import narrowed
from wattmark.publishing.poster.selection import wanted
from wattmark.publishing.poster.systems import cards
from wattmark.study.loading import checked_study
from wattmark.study.poster import LARGEST_LOGO_BYTES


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
def test_blocks_tile_the_area_and_each_has_the_room_it_needs(seed):
    chance = random.Random(seed)
    needs = [(chance.choice(layout.SPANS), chance.uniform(150, 700)) for _ in range(chance.randint(1, 14))]
    heights = [lambda span, least=least, pt=pt: pt if span >= least else math.inf for least, pt in needs]
    packing = layout.pack(heights)
    room_pt, gap_pt = packing.height_pt * chance.uniform(1, 1.3), layout.GAP_PT
    places = layout.places(packing, heights, 2000, room_pt)
    assert all(at.height_pt >= height(at.span) - 1e-6 for at, height in zip(places, heights, strict=True))
    boxes = [
        (at.x_pt, at.y_pt, at.x_pt + at.width_pt + gap_pt, at.y_pt + at.height_pt + gap_pt) for at in places
    ]
    assert sum((right - left) * (low - top) for left, top, right, low in boxes) == pytest.approx(
        (2000 + gap_pt) * (room_pt + gap_pt)
    )
    assert [max(box[side] for box in boxes) for side in (2, 3)] == pytest.approx(
        [2000 + gap_pt, room_pt + gap_pt]
    )
    for one, other in itertools.combinations(boxes, 2):
        assert any(
            min(one[side + 2], other[side + 2]) - max(one[side], other[side]) < 1e-6 for side in (0, 1)
        )


def test_an_axis_raised_to_clear_its_key_keeps_its_label_on_the_sheet():
    with mpl.rc_context(axes.RC):
        axis = Figure().add_subplot(ylabel="TFLOP/s")
        axis.plot([1, 2], [0, 900], label="692 at 8192")
        axis.legend(title="Sustained", loc="upper left")
        Chart(axis.figure, None, "").svg(3.2, 2.0, 3.2)
        assert axis.get_ylim()[1] > 1000  # which has a wider tick label than any before
        assert axis.get_tightbbox().x0 >= 0


def test_a_warning_is_never_crowded_out_and_topics_vary():
    found = [Finding(topic, str(index), "") for index, topic in enumerate("aabcd")]
    assert [finding.headline for finding in highlights(found)] == ["0", "2", "3", "4"]
    warning = Finding("e", "failed", "", True)
    assert highlights([*found, warning])[-1] == warning


def test_fewer_settings_lose_no_system_and_one_gpu_has_no_scaling():
    for precision, rate in (("fp32", 100), ("tf32", 200), ("fp16", 300)):
        store_point("a", [rate], precision=precision)
    store_point("b", [50], precision="bf16")
    make_tables(repeats=1)
    draw_tables_of_figures()
    plates = catalogue(checked_study({}), paths.RESULTS)
    assert [plate.name for plate in wanted(plates)] == ["precision"]
    scaling = next(plate for plate in plates if plate.name == "scaling")
    choices = narrowed(scaling, read_data(paths.RESULTS, "resnet50"), (4, 3, 2, 1))
    assert [(sorted(data.points["median"]), is_cut) for data, is_cut in choices] == [
        ([50, 100, 200, 300], False),
        ([50, 100, 300], True),
        ([50, 100], True),
    ]


def test_what_was_imported_is_not_described_as_measured():
    for count in (1, 8):
        store_point("old", [100 * count], devices=count, power_w=300, scope="gpu")
    make_tables(repeats=1)
    tables = Tables.read(paths.RESULTS)
    summary = [row | {"origin": "imported", "effort": ""} for row in tables.summary]
    texts = {each["heading"]: each["text"] for each in method.paragraphs(summary, tables.systems, [])}
    assert texts["Protocol"] == "Each number is from a single run, so its spread is unknown."
    assert "timed steps" not in texts["Power"]
    assert "2 points of old" in texts["Origin"]
    (card,) = cards(tables.systems, [], summary)
    assert (card["origin"], dict(card["facts"])["Work"]) == ("Imported", "ResNet-50 on 1 and 8 GPUs")
    assert [box["parent"] for box in card["diagram"]["boxes"]] == [None] * 8
