"""What is planned, what a rate comes to, and how it is shown. Nothing here starts PyTorch."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from support.plots import plot, plots
from support.records import gpu_node, load_results
from support.stored import store_llm
from wattmark.backends.matrix_peaks import dense_tflop_s
from wattmark.errors import UserError
from wattmark.study.config import System
from wattmark.study.loading import checked_study
from wattmark.study.points import expand, target_of
from wattmark.workloads.llm import benchmark
from wattmark.workloads.llm.config_file import read_shape
from wattmark.workloads.llm.declaration import WORKLOAD
from wattmark.workloads.llm.shapes import SHAPES, shards_for

LLAMA_1B = {
    "model_type": "llama",
    "num_hidden_layers": 16,
    "hidden_size": 2048,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "intermediate_size": 8192,
    "vocab_size": 128256,
    "rms_norm_eps": 1e-5,
    "rope_theta": 500000.0,
    "rope_scaling": {"rope_type": "llama3"},
    "tie_word_embeddings": True,
}


def planned(options=None, memory_gb=85, gpus=1, **node):
    study = checked_study({} if options is None else {"workloads": {"llm": options}})
    node = gpu_node(gpus, **node)
    devices = [device.model_copy(update={"memory_bytes": memory_gb * 10**9}) for device in node.devices]
    every = expand(study, "a", System(), node.model_copy(update={"devices": devices}))
    return [each for each in every if each.point.workload == "llm"]


def test_the_shapes_have_the_published_numbers_of_parameters():
    counts = {name: SHAPES[name].parameters for name in ("135m", "1b", "8b")}
    assert counts == {"135m": 134_515_008, "1b": 1_235_814_400, "8b": 8_030_261_248}


def metrics(mode, batch_size, length, steps_per_s, peak=None, **more):
    settings = {"model": "1b", "mode": mode, "precision": "bf16", "devices": 1} | more
    case = {"batch_size": batch_size, "sequence_length": length}
    return {each["name"]: each["value"] for each in benchmark.metrics(settings, case, peak, steps_per_s)}


@pytest.mark.parametrize("devices", [1, 8])
def test_mfu_is_one_devices_share_of_its_dense_peak(devices):
    peak = dense_tflop_s("NVIDIA H100 80GB HBM3", 132, "bf16")
    found = metrics("training", 8, 2048, 64_575 / 16_384, peak, devices=devices)
    assert found == pytest.approx({"throughput": 64_575 * devices, "mfu": 53.7}, rel=1e-3)


def test_mfu_leaves_out_an_untied_embedding_and_the_logits_that_prefill_never_computes():
    per_token = 6 * (8_030_261_248 - 128_256 * 4096) + 12 * 32 * 4096 * 2048
    assert metrics("training", 1, 2048, 1, 1.0, model="8b")["mfu"] == pytest.approx(per_token * 2048 / 1e10)
    head = 128_256 * 2048
    a_prompt = (2 * (1_235_814_400 - head) + 4 * 16 * 2048 * 512) * 512 + 2 * head
    assert metrics("prefill", 1, 512, 1, 1.0)["mfu"] == pytest.approx(a_prompt / 1e10)


def test_decoding_reads_the_weights_and_the_cache_once_a_step():
    found = metrics("decode", 1, 1024, 640, nominal_gb_s=3350)
    expected = {"throughput": 640, "time_per_token": 1.5625, "bandwidth_share": 100 * 1603 / 3350}
    assert found == pytest.approx(expected, rel=1e-3)
    assert metrics("decode", 32, 1024, 500, devices=2) == {"throughput": 32_000, "time_per_token": 2}


@pytest.mark.parametrize(
    ("name", "multiprocessors", "peak"),
    [
        ("NVIDIA H200", 132, 989.4),
        ("NVIDIA H200 NVL", 132, 835.5),
        ("NVIDIA H100 PCIe", 114, 756.5),
        ("NVIDIA H100 80GB HBM3 MIG 3g.40gb", 60, None),
        ("NVIDIA H20", 78, None),
        ("NVIDIA RTX A1000", 18, None),
        ("AMD Instinct MI300X", 38, None),
        ("Tesla V100-SXM2-32GB", 80, None),
    ],
)
def test_no_card_gets_anothers_peak(name, multiprocessors, peak):
    assert dense_tflop_s(name, multiprocessors, "bf16") == peak
    assert ("mfu" in metrics("training", 1, 8, 1, peak)) == bool(peak)


def test_the_default_study_trains_and_decodes_on_gpus_only():
    training, decode = (each.point.settings for each in planned())
    assert training.items() >= {"model": "1b", "precision": "bf16", "tuned": True, "batch_size": 8}.items()
    assert (training["mode"], training["sequence_length"]) == ("training", 2048)
    assert decode["cases"] == [{"batch_size": batch, "sequence_length": 1024} for batch in (1, 32)]
    assert {each.devices for each in planned(gpus=4)} == {1, 2, 4}
    assert planned(gpus=0) == []
    assert {each.point.settings["model"] for each in planned({}, gpus=0)} == {"tiny"}


def test_a_smaller_or_older_card_gets_what_it_can_run():
    small = [planned(memory_gb=size)[0].point.settings for size in (85, 42, 34, 25)]
    assert [(each["batch_size"], each.get("micro_batch")) for each in small] == [
        (8, None),
        (8, 4),
        (8, 2),
        (8, 1),
    ]
    assert "micro_batch" not in planned({"batch_size": 8}, memory_gb=42)[0].point.settings
    volta = planned(memory_gb=34, architecture="sm_70")[0].point.settings
    assert (volta["precision"], "tuned" in volta) == ("fp16", False)
    assert "Ampere" in planned({"tuned": True}, architecture="sm_70")[0].variant.skip_reason
    assert [
        "tuned" in each.point.settings for each in planned({"tuned": [True, False], "mode": "decode"})
    ] == [True, False]


@pytest.mark.parametrize(
    ("architecture", "memory_gb", "shards"),
    [("sm_70", 34, 8), ("sm_89", 25, 8), ("sm_80", 42, 1), ("sm_90", 85, 1)],
)
def test_the_default_training_is_sharded_where_replicas_would_not_fit(architecture, memory_gb, shards):
    """On a V100 of 32 GiB a replica needs 29.4 GB, and 4.9 GB more for the all-reduce."""
    settings = planned(memory_gb=memory_gb, architecture=architecture)[0].point.settings
    assert shards_for(settings | {"memory_bytes": memory_gb * 1e9}, 8, 8, 2048) == shards


def test_only_unsharded_training_has_an_all_reduce():
    found = (planned({"mode": "training", "sharded": each})[0].point.settings for each in (False, True))
    assert list(map(WORKLOAD.all_reduced_bytes, found)) == [2 * 1_235_814_400, None]


def test_an_amd_card_has_the_bandwidth_of_its_data_sheet():
    target = target_of(System(), gpu_node(1, architecture="gfx90a", vendor="amd"))
    assert WORKLOAD.settle({}, target, [], lambda settings: settings)["nominal_gb_s"] == 1638.4


def test_on_a_cpu_auto_does_not_repeat_a_batch():
    (decode,) = planned({"mode": "decode", "batch_size": [4, "auto"]}, gpus=0)
    assert len(decode.point.settings["cases"]) == 1


def test_auto_has_a_process_of_its_own():
    auto, fixed = (each.point.settings for each in planned({"mode": "decode", "batch_size": [2, "auto", 4]}))
    assert (auto["batch_size"], [case["batch_size"] for case in fixed["cases"]]) == ("auto", [2, 4])


def write_config(content, encoding="utf-8"):
    Path("my-model").mkdir(exist_ok=True)
    text = content if isinstance(content, str) else json.dumps(content, indent=1).replace("\n", "\r\n")
    Path("my-model/config.json").write_text(text, encoding=encoding)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("path", ["my-model", "my-model/config.json"])
def test_a_config_file_gives_its_shape_and_its_folders_name(path, encoding):
    write_config(LLAMA_1B, encoding)
    assert read_shape(path) == SHAPES["1b"]
    before = planned({"model": path})[0].point
    assert before.settings["model"] == "my-model"
    write_config(LLAMA_1B | {"num_hidden_layers": 2, "rope_parameters": {"rope_theta": 7}})
    assert read_shape(path) == replace(SHAPES["1b"], layers=2, rotary_base=7)
    assert planned({"model": path})[0].point.key != before.key


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (LLAMA_1B | {"model_type": "mixtral"}, "model_type is 'mixtral'"),
        (LLAMA_1B | {"attention_bias": True}, "attention_bias is True"),
        (LLAMA_1B | {"sliding_window": 4096}, "sliding_window is 4096"),
        (LLAMA_1B | {"num_key_value_heads": 5}, "5 key-value heads"),
        (LLAMA_1B | {"num_hidden_layers": 10**9}, "num_hidden_layers"),
        (LLAMA_1B | {"rope_theta": float("inf")}, "rope_theta is inf"),
        ({"hidden_size": 64}, "it has no num_hidden_layers"),
        ("{", "cannot be read as JSON"),
        (None, "there is no config.json"),
    ],
)
def test_a_file_of_another_kind_of_model_stops_the_runs_and_names_the_cause(content, words):
    if content:
        write_config(content)
    first = planned({"model": "./my-model"})[0]
    assert words in first.entry.workload.tool(first.entry.options, checked_study({}).defaults).problem


def test_a_path_that_cannot_be_looked_at_is_named():
    first = planned({"model": "./" + "x" * 300})[0]
    assert "too long" in WORKLOAD.tool(first.entry.options, checked_study({}).defaults).problem


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"model": "x" * 300}, "is no model"),
        ({"model": "7b"}, "'7b' is no model. Give tiny"),
        ({"engine": "jax"}, "pytorch"),
        ({"xla": True}, "XLA"),
    ],
)
def test_a_mistake_in_the_config_is_named(options, words):
    with pytest.raises(UserError, match=words):
        planned(options)


def test_joules_a_token_come_from_the_same_window_and_one_scope():
    for repeat, (watts, scope) in enumerate(
        [(400, "gpu"), (600, "cpu+gpu"), (600, "cpu+gpu"), (400, "gpu")], 1
    ):
        store_llm("a", {32: 20_000}, watts, repeat=repeat, scope=scope)
    store_llm("unmetered", {32: 20_000}, None)
    metered, unmetered = load_results().current
    assert metered.median("energy_per_token") == pytest.approx(0.03)
    assert "energy_per_token" not in unmetered.metrics


def test_decoding_is_drawn_against_one_users_speed():
    store_llm("a", {1: 1000, 8: 6400, 32: 16_000}, 480)
    rates, costs = plot("decode", "llm").panels
    drawn = [[(round(x), y.median) for x, y in panel.curves[0].points] for panel in (rates, costs)]
    assert drawn == [[(1000, 1000), (800, 6400), (500, 16_000)], [(1000, 0.48), (800, 0.075), (500, 0.03)]]
    assert rates.key[0].text == "a: batches 1, 8 and 32"


def test_the_caption_claims_no_saving_of_energy_that_was_not_measured():
    store_llm("a", {1: 1000, 8: 6400}, None)
    assert "energy" not in plot("decode", "llm").caption


def test_one_batch_size_draws_no_trade():
    store_llm("a", {1: 1000}, 480)
    assert "decode" not in plots("llm")
