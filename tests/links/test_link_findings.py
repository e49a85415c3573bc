import re

import wired
from link_runs import store_links

from support.records import make_tables
from wattmark import paths
from wattmark.publishing.findings import findings


def test_faults_come_before_the_classes_of_links(monkeypatch):
    rates = wired.v100(monkeypatch)
    store_links(monkeypatch, "node", rates, lambda *link: 0.5 if link == (1, 5) else 1, methods=["mapped"])
    make_tables(repeats=1)
    slow, classes = findings(paths.RESULTS)
    assert (slow.headline, slow.is_warning, classes.is_warning) == ("1 slow link", True, False)
    assert "gpu1 to gpu5 is slow" in slow.text
    assert re.search(r"15 links at 4[678]\.\d GB/s \(NVLink x2\) and 17 links at 2[34]\.", classes.text)


def test_a_wiring_fault_is_a_warning(monkeypatch):
    store_links(monkeypatch, "node", wired.nvswitch(monkeypatch, down=2), methods=["mapped"])
    make_tables(repeats=1)
    (fault,) = [finding for finding in findings(paths.RESULTS) if finding.topic == "Wiring"]
    assert (fault.headline, fault.is_warning) == ("1 wiring fault", True)
    assert "gpu5: 10 NVLinks are up, against 12" in fault.text
