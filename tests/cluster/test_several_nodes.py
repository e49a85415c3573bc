"""Jobs on several nodes of a real Slurm, whose second node's clocks are eleven days ahead."""

import shlex
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path

import pytest

from support import sysfs
from support.cluster import RUN_ON_SLURM
from support.folder import command, wait_for
from support.needs import need, need_programs
from wattmark.records.trace import read_trace
from wattmark.runner import images
from wattmark.study.config import System
from wattmark.tables.spreadsheet import read_table

pytestmark = pytest.mark.slow
MPIRUN = "mpirun --allow-run-as-root --bind-to none --mca mpi_yield_when_idle 1"
MELT = """\
lattice fcc 0.8442
region box block 0 10 0 10 0 10
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 1.44 87287 loop geom
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0 2.5
fix 1 all nve
run 400
"""
TRAINING = {"mode": "training", "window_s": 2.5}


@pytest.fixture
def cluster(slurm_cluster):
    return slurm_cluster(2, clock_offsets_s={"node2": 10**6})


def measure(workload, nodes=2):
    return shlex.join(
        [sys.executable, "-m", "wattmark", "measure", f"--workload={workload}", f"--nodes={nodes}"]
    )


def on_each(script, **options):
    """A program of which one task runs on each node."""
    return command(f"srun --nodes={{nodes}} sh -c {shlex.quote(script)}", **options)


def configure(folder, workloads, **system):
    folder.configure(repeats=1, workloads=workloads, systems={"lab": {"slurm": {}, "nodes": 2, **system}})


def fake_meters():
    """Each node asks for its own name's watts."""
    Path("node1.w").write_text("300")
    Path("node2.w").write_text("500")
    return {"command": "cat {host}.w", "period_s": 0.1}


def newest(folder):
    return {run.record.point.workload: run.record for run in folder.runs()}


def leftovers(cluster, *nodes):
    """But for the `sleep` that holds the allocation."""
    found = (" ".join(process.cmdline()) for node in nodes for process in cluster.processes(node))
    return [line for line in found if line != "sleep 3600"]


def figure(name, *columns):
    assert Path(f"results/figures/{name}.pdf").exists()
    return [
        tuple(row[column] for column in columns) for row in read_table(Path(f"results/figures/{name}.csv"))
    ]


def test_training_and_an_mpi_program_from_config_to_scaling_figure(folder, cluster):
    need_programs("lmp", "mpirun")
    need(find_spec("torch"), "PyTorch")
    Path("in.lj").write_text(MELT)
    melt = {"recipe": "lammps", "command": f"{MPIRUN} -np {{nodes}} --map-by node lmp -in in.lj -log none"}
    configure(folder, {"llm": TRAINING, "melt": melt}, nodes=[1, 2], cpu_devices=1, meter=fake_meters())
    folder.wattmark(*RUN_ON_SLURM)

    for name in ("llm", "melt"):
        assert figure(f"{name}-scaling", "nodes", "devices") == [("1", "1"), ("2", "2")]
        (one,), (two,) = figure(f"{name}-efficiency", "efficiency_pct")
        first, second = (float(row["median"]) for row in folder.headlines("summary", workload=name))
        assert (float(one), float(two)) == pytest.approx((100, 50 * second / first))
    spread = {run.record.point.workload: run for run in folder.runs() if run.record.nodes}
    assert {row["host"] for row in folder.headlines("runs", nodes="2")} == {"node1,node2"}
    assert "on 2 procs" in (spread["melt"].folder / spread["melt"].record.artefacts["log"]).read_text()
    watts = [float(row["whole_node_power_w"]) for row in folder.headlines("summary", workload="llm")]
    assert watts == pytest.approx([300, 800])
    shares = folder.table("node_shares", workload="llm")
    assert [float(row["whole_node_power_w"]) for row in shares] == pytest.approx([300, 500])
    assert "2 replica(s) agree" in spread["llm"].record.windows[0].check.detail
    assert sorted(cluster("squeue", "--noheader", "--states=all", "--format=%D").split()) == list("1122")
    assert "nothing to measure" in folder.wattmark(*RUN_ON_SLURM, "--dry-run")


def test_collectives_from_config_to_scaling_figure(folder, cluster):
    need(find_spec("torch"), "PyTorch")
    workloads = {"collectives": {"size_mib": 1, "window_s": 0.2, "nodes": [1, 2, 3]}}
    configure(folder, workloads, cpu_devices=2)
    assert "lab: for 3 nodes, Slurm refuses it" in folder.wattmark(*RUN_ON_SLURM, succeeds=False)

    assert figure("collectives-scaling", "nodes", "devices") == [("1", "2"), ("2", "4")] * 4
    assert len(figure("collectives-sizes", "nodes")) == 2 * 4 * 6
    (spread,) = (run.record for run in folder.runs() if run.record.nodes)
    assert all("right on each of 4 ranks" in window.check.detail for window in spread.windows)


def test_each_node_is_read_over_the_same_window_and_summed(folder, cluster):
    """A GPU idles at 20 W. It draws 150 W on the first node, and 250 W on the second, round the window."""
    for node in cluster.nodes:
        with cluster.sysfs_of(node):
            sysfs.amd_node(2, power_w=20)
    script = """
        draw() { for file in $(find $WATTMARK_SYSFS -name power1_average); do
            echo ${1}000000 > $file.new; mv $file.new $file; done; }
        draw $((150 + 100 * SLURM_NODEID)); sleep 0.7
        echo begin; sleep 2; echo rate: 1; sleep 0.7; draw 20; sleep 0.5"""
    one_gpu = on_each(
        "echo $SLURMD_NODENAME sees $ROCR_VISIBLE_DEVICES >> seen; sleep 1; echo rate: 1", gpus=1
    )
    configure(folder, {"steady": on_each(script, start="begin", stop="rate"), "one_gpu": one_gpu})
    blind = f"rm {cluster.folder}/node2/sys/devices/pci/*/hwmon/*/power1_average"
    with cluster.job(2, measure("steady"), blind, measure("one_gpu")) as wait:
        output = wait()
    folder.wattmark("tables")

    steady = folder.headlines("runs", workload="steady")[0]
    assert (steady["status"], steady["nodes"], steady["devices"]) == ("ok", "2", "4"), output
    assert [float(steady[key]) for key in ("power_w", "idle_power_w")] == pytest.approx([800, 80], rel=0.01)
    assert float(steady["energy_j"]) == pytest.approx(800 * float(steady["window_s"]), rel=0.01)
    shares = {row["host"]: float(row["power_w"]) for row in folder.table("node_shares", workload="steady")}
    assert shares == pytest.approx({"node1": 300, "node2": 500}, rel=0.01)
    run = next(run for run in folder.runs() if run.record.point.workload == "steady")
    window, trace = run.record.windows[0], read_trace(run.folder / "trace.csv.gz")
    assert {each.power_w for each in trace["2/gpu1"] if window.start_s < each.time_s < window.end_s} == {250}
    assert (trace["2/gpu1"][0].power_w, trace["2/gpu1"][-1].power_w) == (20, 20)

    blinded = folder.headlines("runs", workload="one_gpu")[0]
    assert [blinded[key] for key in ("status", "power_w", "gpu_power_w", "energy_j")] == ["ok", "", "", ""]
    assert "No power for the job, since node2 gave none." in blinded["notes"]
    assert [row["power_w"] for row in folder.table("node_shares", workload="one_gpu")] == ["40", ""]
    assert sorted(Path("seen").read_text().splitlines()) == ["node1 sees 0", "node2 sees 0"]


def test_workers_and_a_program_in_containers(folder, cluster, registry):
    need(find_spec("torch"), "PyTorch")
    image, digest = registry.push("41")
    images.prepare(image, System())  # the registry is not on the cluster's network
    libraries = sysconfig.get_config_var("MULTIARCH")
    workloads = {
        "collectives": {"collective": "all_reduce", "size_mib": 1, "window_s": 0.1, "ladder": False},
        "job": command("srun -N {nodes} {container} sh -c 'sleep 0.5; cat /inside'", container=image),
    }
    binds = [sys.prefix, sys.base_prefix, f"/usr/lib/{libraries}", f"/lib/{libraries}"]
    configure(folder, workloads, cpu_devices=1, container=image, python=sys.executable, binds=binds)
    with cluster.job(2, *map(measure, workloads)) as wait:
        output = wait()
        assert not leftovers(cluster, *cluster.nodes)
    collectives, job = folder.runs()
    assert {(run.record.status, run.record.software["container_digest"]) for run in (collectives, job)} == {
        ("ok", digest)
    }, output
    assert "right on each of 2 ranks" in collectives.record.windows[0].check.detail
    assert (job.folder / "log.txt").read_text().count("rate: 41") == 2


def test_unlike_nodes_are_refused(folder, cluster):
    for node, pci_id in (("node1", "0x66a1"), ("node2", "0x738c")):
        with cluster.sysfs_of(node):
            sysfs.amd_node(2, pci_id=pci_id)
    configure(folder, {"job": on_each("echo rate: 1")})
    with cluster.job(2, measure("job")) as wait:
        assert "node1 and node2 are unlike (GPUs: 2 x " in wait()
        assert not leftovers(cluster, *cluster.nodes)
    assert not folder.runs()


def test_a_rank_that_is_killed_fails_the_run_and_leaves_nothing(folder, cluster):
    need(find_spec("torch"), "PyTorch")

    def ranks_on_the_second_node():
        return [each for each in cluster.processes("node2") if "WATTMARK_RANK" in each.environ()]

    configure(folder, {"llm": TRAINING | {"window_s": 600}}, cpu_devices=1)
    with cluster.job(2, measure("llm")) as wait:
        wait_for(lambda: any('"opens": true' in log.read_text() for log in Path("results").rglob("log*")))
        (rank,) = ranks_on_the_second_node()
        rank.kill()
        wait()
        assert not leftovers(cluster, *cluster.nodes)
    record = newest(folder)["llm"]
    assert (record.status, record.windows) == ("crashed", [])
    assert record.reason == "Rank 1 of 2, on node2, was ended by SIGKILL. See the log."


def test_a_program_that_hangs_dies_or_leaves_a_node_out_fails_and_is_retried(folder, cluster):
    stubborn = "trap '' TERM; setsid sleep 601 & sleep 602"
    workloads = {
        "hangs": command(
            f"trap '' TERM; srun -N {{nodes}} sh -c \"{stubborn}\" & sleep 1; kill -9 $!; sleep 603",
            timeout_s=2,
        ),
        "dies": on_each(
            "[ -e mended ] || { [ $SLURM_NODEID = 1 ] && kill -9 $$; sleep 604; }; sleep 0.5; echo rate: 1"
        ),
        "lonely": command("sleep 0.5; echo rate: {nodes}"),
    }
    configure(folder, workloads, cpu_devices=1, meter=fake_meters() | {"command": "sleep 0.3; cat {host}.w"})
    with cluster.job(2, *map(measure, workloads), "touch mended", measure("dies")) as wait:
        wait()
        assert not leftovers(cluster, *cluster.nodes)
    found = [(run.record.point.workload, run.record.status) for run in folder.runs()]
    assert found == [("hangs", "timed_out"), ("dies", "crashed"), ("lonely", "check_failed"), ("dies", "ok")]
    assert newest(folder)["lonely"].reason.startswith("Nothing ran on node2")


def test_a_node_that_dies_fails_the_run_and_ends_the_allocation(folder, slurm_cluster):
    cluster = slurm_cluster(3)
    job = on_each("touch on-$SLURMD_NODENAME; sleep 605 {size}", sweep={"size": [1, 2]})
    configure(folder, {"job": job}, nodes=3, cpu_devices=1)
    with cluster.job(3, measure("job", nodes=3)) as wait:
        wait_for(lambda: len(list(Path().glob("on-*"))) == 3)
        cluster.power_off("node2")
        assert "Run it again in another allocation" in wait()
        # A killed srun leaves a helper, which tells Slurm that the step has ended.
        assert all(line.startswith("srun ") for line in leftovers(cluster, "node1", "node3"))
        wait_for(lambda: not leftovers(cluster, "node1", "node3"))
    (run,) = folder.runs()
    assert (run.record.status, run.record.reason.split(".")[0][:23]) == ("crashed", "node2 stopped answering")
    assert run.record.duration_s < 60


def test_a_run_whose_first_node_dies_is_made_again_on_the_others(folder, slurm_cluster):
    cluster = slurm_cluster(3, SlurmdTimeout=6, MessageTimeout=3)
    script = "touch on-$SLURMD_NODENAME; [ -e mended ] || sleep 606; sleep 0.5; echo rate: 1"
    configure(folder, {"job": on_each(script)}, cpu_devices=1)
    run = folder.start(*RUN_ON_SLURM)
    wait_for(lambda: len(list(Path().glob("on-*"))) == 2)
    first = cluster("squeue", "--noheader", "--format=%B").strip()
    cluster.power_off(first)
    Path("mended").touch()
    folder.finish(run)

    others = [node for node in cluster.nodes if node != first]
    assert [(row["status"], row["host"]) for row in folder.headlines("runs")] == [("ok", ",".join(others))]
    assert cluster.job_states()[0] == "NODE_FAIL"
    assert not leftovers(cluster, *others)
