import re

import pytest
import wired
from link_runs import store_links

from support.plots import plots, words
from support.records import load_results
from wattmark import paths
from wattmark.findings import all_findings
from wattmark.poster import systems
from wattmark.poster.selection import growing
from wattmark.report import write_report


def test_faults_come_before_the_classes_of_links(monkeypatch):
    rates = wired.v100(monkeypatch)
    store_links(monkeypatch, "node", rates, lambda *link: 0.5 if link == (1, 5) else 1, methods=["mapped"])
    slow, classes = all_findings(load_results(repeats=1))
    assert (slow.headline, slow.is_warning, classes.is_warning) == ("1 slow link", True, False)
    assert "gpu1 to gpu5 is slow" in slow.text
    assert re.search(r"15 links at 4[678]\.\d GB/s \(NVLink x2\) and 17 links at 2[34]\.", classes.text)


def test_a_figure_that_is_cut_for_the_poster_keeps_the_panel_with_the_fault(monkeypatch):
    rates = wired.v100(monkeypatch)
    store_links(
        monkeypatch, "node", rates, lambda *link: 0.5 if link == (1, 5) else 1, methods=["explicit", "mapped"]
    )
    drawn = plots("interconnect", repeats=1)
    for name in ("link_classes", "link_map", "link_map_both_ways"):
        assert [panel.shows_a_fault for panel in next(growing(drawn[name])).panels] == [True]
    assert [panel.shows_a_fault for panel in drawn["link_map"].panels] == [False, True]


def test_the_diagram_and_the_posters_card_count_memory_alike(monkeypatch):
    store_links(monkeypatch, "node", wired.v100(monkeypatch), methods=["mapped"])
    results = load_results(repeats=1)
    sockets = re.findall(r"(\d+)\sGiB", words(plots("node", repeats=1)["topology"]))
    (total,) = re.findall(r"(\d+)\sGiB", systems.card(results.systems[0], results)["facts"][1])
    assert sum(map(int, sockets)) == pytest.approx(int(total), abs=1)


def test_a_wiring_fault_is_a_warning(monkeypatch):
    store_links(monkeypatch, "node", wired.nvswitch(monkeypatch, down=2), methods=["mapped"])
    (fault,) = [finding for finding in all_findings(load_results(repeats=1)) if finding.topic == "Wiring"]
    assert (fault.headline, fault.is_warning) == ("1 wiring fault", True)
    assert "gpu5: 10 NVLinks are up, against 12" in fault.text


def test_the_report_names_both_ends_of_a_link(monkeypatch):
    store_links(monkeypatch, "node", wired.v100(monkeypatch), methods=["mapped"])
    write_report(load_results(repeats=1), paths.RESULTS)
    assert "one way, mapped access, gpu1 to gpu5, transfer bytes" in paths.REPORT.read_text()
