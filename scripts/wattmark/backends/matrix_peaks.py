"""The peaks of GPUs' matrix units. A card that is not listed has none: a guess would be a wrong number."""

import re


def _peaks(in_16_bits: float, tf32: float, fp32: float) -> dict[str, float]:
    return {"bf16": in_16_bits, "fp16": in_16_bits, "tf32": tf32, "fp32": fp32}


# From the makers' data sheets, for one die. The multiprocessors tell a card from a slice or a cut-down
# version of it. The first match holds.
_DENSE_TFLOP_S: tuple[tuple[str, int, dict[str, float]], ...] = (
    (r"\bH[12]00 NVL", 132, _peaks(835.5, 417.5, 60.0)),
    (r"\bH100 PCIe", 114, _peaks(756.5, 378.0, 51.2)),
    (r"\bH100 (80GB HBM3|SXM)|\bG?H200", 132, _peaks(989.4, 494.7, 66.9)),
    (r"\bA100", 108, _peaks(312.0, 156.0, 19.5)),
    (r"\bL40S", 142, _peaks(362.05, 183.0, 91.6)),
    (r"\bV100-SXM2", 80, {"fp16": 125.0, "fp32": 15.7}),
    (r"\bV100-PCIE", 80, {"fp16": 112.0, "fp32": 14.0}),
    (r"\bMI3(00|25)X", 304, {"bf16": 1307.4, "fp16": 1307.4, "fp32": 163.4}),
    (r"\bMI300A", 228, {"bf16": 980.6, "fp16": 980.6, "fp32": 122.6}),
    (r"\bMI250X", 110, {"bf16": 191.5, "fp16": 191.5, "fp32": 47.85}),
    (r"\bMI2(10|50)", 104, {"bf16": 181.0, "fp16": 181.0, "fp32": 45.3}),
)


def dense_tflop_s(name: str, multiprocessors: int, precision: str) -> float | None:
    """The peak of its matrix products, without sparsity."""
    for pattern, count, peaks in _DENSE_TFLOP_S:
        if count == multiprocessors and re.search(pattern, name):
            return peaks.get(precision)
    return None
