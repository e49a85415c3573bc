"""The language model beside the same one under torch.compile. peers.py runs it."""

from harness import measure, peer_results, print_ratio
from wattmark.worker.pacing import WarmUps


def beside_torch_compile(python=None, model="1b", device="cuda"):
    """The cases of the default study. The peer has the same warm-up and the same length of window."""
    for mode in ("training", "decode"):
        options = {"model": model, "mode": mode} | ({"gpus": 1} if device == "cuda" else {})
        windows, warm_ups, turns = measure("llm", options), WarmUps(), []
        for window in windows:
            figures = [f"{metric.value:,.2f} {metric.unit}" for metric in window.metrics]
            figures += [f"{window.power.node_w:.0f} W"] if window.power.node_w else []
            print(
                f"  {mode} {window.params}:",
                "; ".join([*figures, window.check.detail, *window.flags]),
                flush=True,
            )
            window_s, case = window.end_s - window.start_s, window.params
            timing = warm_ups.next_s(window_s, device == "cuda"), window_s
            turns.append([model, mode, case["batch_size"], case["sequence_length"], *timing, device])
        for window, (_, rate) in zip(windows, peer_results(python, "llm_torch.py", turns), strict=True):
            what = f"{model} {mode}, batch {window.params['batch_size']}"
            print_ratio(what, window.metrics[0].value, "torch.compile", rate, "tokens/s")
