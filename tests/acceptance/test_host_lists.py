import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.fleets import config, node_of
from wattmark import host_lists
from wattmark.errors import UserError
from wattmark.study import placement
from wattmark.study.loading import checked_study
from wattmark.workflow.fleet_lines import folded
from wattmark.workflow.node_states import NodeState
from wattmark.yaml_text import parse_yaml


def nodes(typed, host="login", **keys):
    content = parse_yaml(f"systems:\n  h100:\n    each_node: {typed}\n".encode(), "config.yaml")
    return list(placement.systems_of(checked_study(content | keys), node_of(host)))


@pytest.mark.parametrize(
    ("typed", "hosts"),
    [
        ("gpu[08-10]", "gpu08 gpu09 gpu10"),
        ("gpu[9-10],spare1", "gpu9 gpu10 spare1"),
        ("gpu[1, 3] GPU1", "gpu1 gpu3"),
        ("r[1-2]n[01-02]", "r1n01 r1n02 r2n01 r2n02"),
        ("[a, 'b[1-2]']", "a b1 b2"),
        ("true", "login"),
    ],
)
def test_host_lists_as_they_are_typed(typed, hosts):
    assert nodes(typed) == [f"h100/{host}" for host in hosts.split()]


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("gpu[48-01]", "runs backwards"),
        ("gpu[01-48", "no host list"),
        ("gpu[01..48]", "no list of numbers"),
        ("gpu*", "no host list"),
        ("../up", "no host list"),
        ("''", "names no host"),
        ("n[1-999999999]", "more than 5,000 hosts"),
        ("a[1-999]b[1-999]c[1-999]", "more than 5,000 hosts"),
    ],
)
def test_a_bad_host_list_is_refused(typed, message):
    with pytest.raises(UserError, match=rf"systems\.h100\.each_node: .*{message}"):
        nodes(typed)


@settings(derandomize=True, max_examples=60)
@given(
    st.sets(
        st.tuples(
            st.sampled_from(["a", "b1-"]), st.text("019", max_size=3), st.sampled_from(["", "-ib"])
        ).map("".join),
        min_size=1,
    )
)
def test_folding_loses_no_host(hosts):
    assert set(host_lists.expand(host_lists.fold(hosts))) == hosts


@pytest.mark.parametrize(
    ("only", "wanted"),
    [("h100", "1234"), ("gpu02", "2"), ("h100/gpu02", "2"), ("h100/gpu[01,03],gpu04", "134")],
)
def test_only_names_a_fleet_or_its_nodes(only, wanted):
    study, login = checked_study(config(system={"slurm": {}}, only=only)), node_of("login")
    systems = placement.systems_of(study, login).items()
    chosen = [
        name for name, system in systems if placement.place(study, name, system, login, True)[0] == "slurm"
    ]
    assert chosen == [f"h100/gpu0{number}" for number in wanted]


def test_a_node_that_is_not_listed_cannot_be_named():
    with pytest.raises(UserError, match="no system or node named 'gpu09'"):
        nodes("gpu[01-04]", rerun="gpu09")


def test_a_login_node_never_joins_a_partitions_fleet():
    study, login = checked_study(config(True, system={"slurm": {}})), node_of("login")
    ((name, system),) = placement.systems_of(study, login).items()
    assert (name, placement.place(study, name, system, login, False)[0]) == ("h100", "elsewhere")


def test_one_nodes_meter_cannot_stand_for_every_node():
    checked_study(config(system={"meter": {"redfish": "https://{host}-bmc"}}))
    with pytest.raises(UserError, match=r"Put \{host\} in the address"):
        checked_study(config(system={"meter": {"redfish": "https://gpu01-bmc"}}))


def test_jobs_on_several_nodes_are_no_part_of_a_fleet():
    with pytest.raises(UserError, match="`each_node` measures each by itself"):
        checked_study(config(workloads={"llm": {"nodes": [1, 2]}}))


@pytest.mark.parametrize(
    ("state", "obstacle"),
    [
        ("idle", None),
        ("allocated+", None),
        ("idle~", None),
        ("reserved", None),
        ("down*", "Slurm lists it as down (bad fan)."),
        ("draining", "Slurm lists it as draining (bad fan)."),
        ("idle*", "Slurm lists it as not responding (bad fan)."),
    ],
)
def test_only_a_node_that_is_out_of_service_gets_no_job(state, obstacle):
    assert NodeState("gpu01", "gpu", state, "gpu:8", "", "bad fan").obstacle == obstacle


def test_what_holds_for_many_nodes_is_said_once():
    lines = ["h/n1: done.", "h/n2: failed.", "h/n3: done.", "g/n4: done.", "plain", "plain"]
    assert folded(lines) == ["h/n[1,3]: done.", "h/n2: failed.", "g/n4: done.", "plain", "plain"]
