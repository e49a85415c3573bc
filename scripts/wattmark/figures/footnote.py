"""The words under a figure: the method, whose references it shows, and the doubts."""

from collections.abc import Sequence

from wattmark.figures.data import Data, Frame, by_system
from wattmark.records.flags import FLAGS

MOST_FLAGGED_SYSTEMS = 8


def _reference_notes(rows: Frame) -> list[str]:
    cited = rows[rows["origin"] == "reference"]
    credits = dict.fromkeys(f"{row.credit} under {row.licence}" for row in cited.itertuples())
    note = (
        f"References were not measured in this study. They are by {'; '.join(credits)}. See references.csv."
    )
    return [note] * bool(credits)


def _flag_notes(rows: Frame) -> list[str]:
    notes = []
    for system in by_system(rows[rows["flags"] != ""]):
        flags = sorted({flag for cell in system["flags"] for flag in cell.split(";")})
        notes.append(f"{system['label'].iloc[0]}: {', '.join(FLAGS.get(flag, flag) for flag in flags)}")
    if len(notes) > MOST_FLAGGED_SYSTEMS:
        notes[MOST_FLAGGED_SYSTEMS:] = ["and more in summary.csv"]
    return [f"Flagged (hollow or hatched) \N{EM DASH} {'; '.join(notes)}."] if notes else []


def _absent_notes(data: Data) -> list[str]:
    counts = {
        "gave no number; summary.csv says why": data.points["median"].isna().sum(),
        "of another protocol are only in summary.csv": data.superseded_count,
    }
    return [f"{count} point(s) or case(s) {what}." for what, count in counts.items() if count]


def paragraphs(data: Data, rows: Frame, notes: Sequence[str]) -> list[str]:
    stated = rows["repeats"].dropna()
    counts = "\N{EN DASH}".join(dict.fromkeys(f"{count:.0f}" for count in (stated.min(), stated.max())))
    repeats = f"Median and range of {counts} repeat(s)" + ", where stated" * (len(stated) < len(rows))
    efforts = " and ".join(sorted(set(filter(None, rows["effort"]))))
    efforts = efforts + ", where stated" * ("" in set(rows["effort"])) if efforts else "not stated"
    method = " ".join(
        [
            f"Effort: {efforts}. {repeats if len(stated) else 'Repeats: not stated'}.",
            *notes,
            *_absent_notes(data),
        ]
    )
    return [method, *_reference_notes(rows), *_flag_notes(rows)]
