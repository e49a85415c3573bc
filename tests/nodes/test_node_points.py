"""`nodes` in the config, the jobs that it asks for, and the arithmetic between nodes."""

import json
from pathlib import Path

import pytest

from support.folder import command
from support.records import gpu_node
from support.runs import sweep
from wattmark.errors import UserError
from wattmark.records.model import Power
from wattmark.runner.agent_messages import Assembler, lines_of
from wattmark.runner.clocks import Clock, Sighting
from wattmark.runner.job_nodes import check_alike
from wattmark.runner.node_sums import summed
from wattmark.study.loading import checked_study
from wattmark.study.points import expand
from wattmark.worker import ranks
from wattmark.worker.engines.pytorch import ENGINE as PYTORCH
from wattmark.workflow.plan import Plan
from wattmark.workflow.planning import add_system
from wattmark.workflow.survey import survey_study

SRUN = "srun -N {nodes} -n {devices} --ntasks-per-node {devices_per_node} ./solve"


def points(workloads, gpus=4, **system):
    study = checked_study({"systems": {"lab": system}} | ({"workloads": workloads} if workloads else {}))
    return expand(study, "lab", study.systems["lab"], gpu_node(gpus))


def layouts(planned):
    return list(dict.fromkeys((each.nodes, each.devices) for each in planned))


def test_one_node_takes_every_count_and_several_are_full():
    planned = points({"job": command(SRUN)}, nodes=[1, 2, 4])
    assert layouts(planned) == [(1, 1), (1, 2), (1, 4), (2, 8), (4, 16)]
    assert planned[-1].program.command == "srun -N 4 -n 16 --ntasks-per-node 4 ./solve"
    assert layouts(points({"job": command(SRUN, nodes=3, gpus=2)}, nodes=[1, 2])) == [(3, 6)]


def test_adding_nodes_leaves_the_finished_points_their_keys():
    workloads = {"llm": {}, "resnet50": {"engine": "pytorch"}}
    before, after = (
        {each.point.key for each in points(workloads, **more)} for more in ({}, {"nodes": [1, 2]})
    )
    assert before < after


def test_a_systems_nodes_reach_only_the_work_that_can_span_them():
    workloads = {"llm": {}, "resnet50": [{"engine": "jax"}, {"engine": "pytorch"}], "collectives": {}}
    planned = points(workloads | {"matmul": {}, "local": command("./solve")}, nodes=[2])
    spread = {
        (p.point.workload, *map(p.point.settings.get, ("engine", "mode"))) for p in planned if p.nodes > 1
    }
    assert spread == {
        ("llm", "pytorch", "training"),
        ("resnet50", "pytorch", "training"),
        ("collectives", "pytorch", None),
    }
    assert {"matmul", "local", "llm", "resnet50"} == {
        each.point.workload for each in planned if each.nodes == 1
    }


def test_an_axis_that_is_named_nodes_stays_the_users_own():
    records = sweep(command("echo rate: {nodes}", sweep={"nodes": [2, 3]}), {"nodes": [1, 4]})
    assert [(each.windows[0].metrics[0].value, each.nodes) for each in records] == [(2, []), (3, [])]


def test_a_program_for_several_nodes_runs_on_one_without_slurm():
    (record,) = sweep(command("{container} echo rate: {nodes}{devices_per_node}"))
    assert record.windows[0].metrics[0].value == 11


@pytest.mark.parametrize(
    ("workloads", "message"),
    [
        ({"matmul": {"nodes": 2}}, "matmul.nodes: with these settings it runs on one node"),
        ({"resnet50": {"nodes": [1, 2]}}, "resnet50.nodes: with these settings"),
        ({"llm": {"nodes": 2, "mode": "decode"}}, "llm.nodes: with these settings"),
        ({"llm": {"nodes": 129}}, "128"),
        ({"llm": {"nodes": 0}}, "nodes"),
        ({"job": command("./solve", nodes=2)}, "{nodes} is not in the `command`"),
        ({"job": command(SRUN, nodes=2, sweep={"nodes": [1, 2]})}, "Remove the axis"),
        ({"job": command(SRUN, container="a.sif")}, "Put {container} before"),
        ({"job": command(SRUN, each_gpu=True)}, "Slurm chooses the GPUs"),
    ],
)
def test_what_cannot_span_nodes_is_refused(workloads, message):
    with pytest.raises(UserError, match=message):
        points(workloads)


def planned_sweeps(system, with_slurm):
    workloads = {"job": command(SRUN), "local": command("true")}
    study = checked_study({"repeats": 1, "workloads": workloads, "systems": {"lab": system}})
    add_system(plan := Plan(study=study), survey_study(study, with_slurm)[0], is_real=False)
    return list(plan.systems["lab"].sweeps)


def test_each_count_of_nodes_has_a_job_of_its_own():
    assert planned_sweeps({"slurm": {}, "nodes": [1, 4]}, True) == ["job/1-on-1", "job/1-on-4", "local/1"]


@pytest.mark.parametrize(
    ("system", "remedy"), [({}, "Give the system `slurm:`"), ({"slurm": {}}, "Run with")]
)
def test_several_nodes_without_slurm_stop_the_plan(system, remedy):
    with pytest.raises(UserError, match=f"job on 2 nodes, and only Slurm can provide those. {remedy}"):
        planned_sweeps(system | {"nodes": [1, 2]}, with_slurm=False)


def test_a_clock_that_is_far_off_and_runs_fast_is_followed():
    def other_s(first_s):
        return 1e6 + 1.001 * first_s

    clock = Clock([Sighting.of(at_s - 0.001, other_s(at_s), at_s + 0.001) for at_s in (10, 4000)])
    assert (clock.here(3000), clock.there(other_s(20))) == pytest.approx((other_s(3000), 20), abs=1e-6)
    assert clock.error_s == pytest.approx(0.001)


def test_long_answers_of_two_nodes_may_interleave():
    messages = {host: {"answer": f"{host} é \n" * 500} for host in ("a", "b")}
    lines = [
        line
        for pair in zip(*(lines_of(*m).splitlines(True) for m in messages.items()), strict=True)
        for line in pair
    ]
    assembler = Assembler()
    assert dict(filter(None, map(assembler.add, ["srun: a warning\n", *lines]))) == messages
    assert max(map(len, lines)) < 1024


def test_powers_of_different_scopes_are_not_added():
    a, b = (
        Power(node_w=300, scope="cpu+gpu", gpus_in_use_w=200),
        Power(node_w=200, scope="gpu", gpus_in_use_w=200),
    )
    total = summed({"a": a, "b": b})
    assert (total.node_w, total.scope, total.gpus_in_use_w) == (None, None, 400)
    assert "a: CPU and GPU power; b: GPU power only" in total.notes[0]


def test_whole_node_power_is_summed_by_the_same_rule():
    a, b = (Power(whole_node_w=watts, whole_node_meter="acpi", all_gpus_w=100) for watts in (300, 500))
    total = summed({"a": a, "b": b})
    assert (total.whole_node_w, total.whole_node_meter, total.all_gpus_w, total.notes) == (
        800,
        "acpi",
        200,
        [],
    )
    for other, why in (
        (Power(), "b gave none"),
        (b.model_copy(update={"whole_node_meter": "cray"}), "b: cray"),
    ):
        total = summed({"a": a, "b": other})
        assert total.whole_node_w is None
        assert why in total.notes[0]


@pytest.mark.parametrize(
    ("source", "own", "fixed"),
    [
        ("redfish", "https://{host}-bmc", "https://node7-bmc"),
        ("redfish", "https://169.254.3.1", "https://10.0.0.7"),
        ("command", "pdu-read --outlet {host}", "pdu-read --outlet 7"),
        ("command", "NODE={host} sudo node-watts", "sudo node-watts"),
        ("command", "sudo -n ipmitool dcmi power reading", "ipmitool -H node7-bmc dcmi power reading"),
        ("command", "/usr/bin/ipmitool dcmi power reading", "ssh node7 ipmitool dcmi power reading"),
    ],
)
def test_one_meter_is_not_counted_for_every_node(source, own, fixed):
    assert points({"job": command(SRUN)}, nodes=2, meter={source: own})
    assert points({"job": command(SRUN)}, nodes=1, meter={source: fixed})
    with pytest.raises(UserError, match=r"power for each of them. Put \{host\} in the"):
        points({"job": command(SRUN)}, nodes=2, meter={source: fixed})


def test_no_two_nodes_compile_into_one_folder(monkeypatch):
    settings = {"devices": 4, "nodes": 2}
    given = PYTORCH.environment(settings, Path("/cache"), "nvidia")
    for name, value in given.items():
        monkeypatch.setenv(name, value)
    seen = []
    for node in range(2):
        monkeypatch.setenv(ranks.NODE_VARIABLE, json.dumps([node, ["a", "b"], 1]))
        here = ranks._ranks_here(settings, "")
        seen += [ranks._environment(rank, here) for rank in here]
    for name in (name for name, value in given.items() if value.startswith("/cache")):
        assert [env[name] for env in seen] == [f"{given[name]}/node-{node}" for node in (1, 1, 2, 2)]


@pytest.mark.parametrize(
    "other", [gpu_node(3), gpu_node(4).model_copy(update={"driver": "580"}), gpu_node(4, "Other")]
)
def test_nodes_with_other_gpus_or_another_driver_are_unlike(other):
    check_alike([gpu_node(4), gpu_node(4)], uses_gpus=True)
    with pytest.raises(UserError, match="are unlike"):
        check_alike([gpu_node(4), gpu_node(4), other], uses_gpus=True)
