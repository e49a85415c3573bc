import re

import pytest
from outputs import START_S, RefusedError, imported, inspected, stored, table, training


@pytest.mark.parametrize(
    ("printed", "mode"),
    [
        ("training", "training"),
        ("BenchmarkMode.TRAIN", "training"),
        ("forward-only", "inference"),
        ("BenchmarkMode.FORWARD_ONLY", "inference"),
        ("evaluation", "evaluation"),
    ],
)
def test_modes_of_every_release(printed, mode):
    facts = inspected(training(812.34, 4, mode=printed).replace("32 per", "32.0 per"))
    assert [facts[key] for key in ("mode", "devices", "batch_size", "images_per_second")] == [
        mode,
        4,
        32,
        812.34,
    ]
    assert (facts["precision"], facts["xla"]) == (None, None)


@pytest.mark.parametrize("tag", ["", "[1,{}]<stdout>:", "{}: "])
def test_horovods_ranks_are_one_run(tag):
    ranks = [training(rate, 2).replace("/gpu", "horovod/gpu").splitlines() for rate in (600, 601)]
    text = "".join(
        f"{tag.format(rank)}{line}\n" for lines in zip(*ranks, strict=True) for rank, line in enumerate(lines)
    )
    facts = inspected(text)
    assert (facts["devices"], facts["images_per_second"], "runs" in facts) == (2, 600.5, False)


def test_a_worker_that_lists_only_its_own_gpus_counts_all():
    assert inspected(training(gpus=2).replace("64 global", "256 global"))["devices"] == 8


def test_runs_in_a_row_are_each_imported():
    died = training(gpus=4).partition("Step\t")[0] + "errors_impl.ResourceExhaustedError: OOM\n"
    imported(training(400, 1) + died + training(700, 2))
    runs = {run.record.point.settings["devices"]: run.record for run in stored()}
    assert {count: record.status for count, record in runs.items()} == {1: "ok", 4: "out_of_memory", 2: "ok"}
    assert runs[2].windows[0].metrics[0].value == 700


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (training().partition("50\t")[0], "no_metric"),
        (training(412.5).partition("total images/sec: 41")[0] + "total images/sec: 41", "no_metric"),
        (training().partition("50\t")[0] + "RuntimeError: lost the GPU\n", "crashed"),
        ("Skipping registering GPU devices...\n" + training().partition("\n")[2], "check_failed"),
    ],
)
def test_a_failed_log_is_imported_as_a_failure(text, status):
    assert [inspected(text)[key] for key in ("status", "images_per_second")] == ["failed", None]
    imported(text)
    assert [(row["status"], row["value"]) for row in table("runs")] == [(status, "")]


def test_a_loss_that_went_to_nan_is_flagged():
    imported(training(loss="nan"))
    assert [(row["median"], row["flags"]) for row in table(repeats=1)] == [("400", "loss_not_finite")]


def test_what_a_log_states_may_not_be_contradicted():
    text = "+ python tf_cnn_benchmarks.py --use_fp16=True --xla=false\n" + training()
    assert [inspected(text)[key] for key in ("precision", "xla")] == ["fp16", None]
    with pytest.raises(RefusedError, match="it says fp16, and --precision says fp32"):
        imported(text, options="--precision fp32")
    with pytest.raises(RefusedError, match="it says true, and --xla says false"):
        imported(training() + "Compiled cluster using XLA!\n", options="--no-xla")


def test_a_log_without_its_header_is_read_but_belongs_to_no_point():
    text = training().partition("Step\t")[2]
    assert inspected(text)["images_per_second"] == 400
    with pytest.raises(RefusedError, match="does not state its model, mode"):
        imported(text)


def test_stamps_before_each_line_are_a_clock():
    lines = training(start_s=START_S).splitlines()
    stamped = (
        re.sub(
            r"(.*) 17000000(\d\d)$",
            lambda m: f"2023-11-14T22:{int(m[2]) // 60:02}:{int(m[2]) % 60:02}Z {m[1]}",
            line,
        )
        for line in lines
    )
    text = re.sub(r" 1700000100", "", "\n".join(stamped))
    assert inspected(text)["has_clock"]
    assert not inspected(training())["has_clock"]


def test_other_models_and_real_data_are_other_work():
    imported(training(model="vgg16"), training(), training(300).replace(" (synthetic)", ""))
    assert [(row["workload"], row["variant"], row["median"]) for row in table()] == [
        ("resnet50", "", "400"),
        ("resnet50", "real data", "300"),
        ("vgg16", "", "400"),
    ]


@pytest.mark.parametrize(
    ("above", "precision"),
    [
        ("python tf_cnn_benchmarks.py --use_fp16 --model=resnet50", "fp16"),
        ('python tf_cnn_benchmarks.py --use_fp16="true"', "fp16"),
        ('python tf_cnn_benchmarks.py --use_fp16="False"', None),
        ("python tf_cnn_benchmarks.py --use_fp16=$HALF", None),
        ("python tf_cnn_benchmarks.py\npython tf_cnn_benchmarks.py --use_fp16", None),
        ("run.sh: line 3: 77 Killed   python tf_cnn_benchmarks.py --use_fp16", None),
    ],
)
def test_only_the_runs_own_command_states_its_precision(above, precision):
    assert inspected(f"{above}\n{training()}")["precision"] == precision


@pytest.mark.parametrize("end", ["Step\t", "50\t"])
def test_the_start_of_a_run_is_its_own_after_one_that_was_cut(end):
    start = "+ python tf_cnn_benchmarks.py --use_fp16\nSkipping registering GPU devices...\n"
    cut, on_cpu = inspected(training().partition(end)[0] + start + training(9).partition("\n")[2])["runs"]
    assert (cut["precision"], on_cpu["precision"], on_cpu["images_per_second"]) == (None, "fp16", None)


def test_stamps_on_lines_that_left_a_pipe_together_are_no_clock():
    lines = training().splitlines()
    text = "".join(f"2023-11-14 22:15:{int(at > 15):02} {line}\n" for at, line in enumerate(lines))
    assert [inspected(text)[key] for key in ("images_per_second", "has_clock")] == [400, False]
