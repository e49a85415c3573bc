"""A model's dimensions, and what they cost in arithmetic and in memory."""

from dataclasses import dataclass
from typing import Any

from wattmark.worker.memory import USABLE_SHARE

ELEMENT_BYTES = {"fp32": 4, "tf32": 4, "fp16": 2, "bf16": 2}
STATE_BYTES = 16  # a parameter in training: its weight, its gradient and AdamW's two moments


@dataclass(frozen=True)
class Shape:
    layers: int
    width: int
    heads: int
    kv_heads: int
    head_width: int
    feed_forward: int
    vocabulary: int
    rotary_base: float
    is_tied: bool  # the embedding is also the output layer
    norm_epsilon: float = 1e-5

    @property
    def query_width(self) -> int:
        return self.heads * self.head_width

    @property
    def kv_width(self) -> int:
        return self.kv_heads * self.head_width

    @property
    def qkv_width(self) -> int:
        return self.query_width + 2 * self.kv_width

    @property
    def embedding_parameters(self) -> int:
        return self.vocabulary * self.width

    @property
    def multiplied_parameters(self) -> int:
        """All but an input embedding that is not tied, of which a token only looks up one row."""
        layer = self.width * (self.qkv_width + self.query_width + 3 * self.feed_forward + 2)
        return self.layers * layer + self.width + self.embedding_parameters

    @property
    def parameters(self) -> int:
        return self.multiplied_parameters + (0 if self.is_tied else self.embedding_parameters)

    def flop_a_token(self, mode: str, sequence_length: int, is_masked: bool = False) -> float:
        """The causal mask skips half of the attention, but MFU is usually counted with all of it."""
        attention = 4 * self.layers * self.query_width * sequence_length
        forward = 2 * self.multiplied_parameters + (attention / 2 if is_masked else attention)
        if mode == "training":
            return 3 * forward
        return forward - 2 * self.embedding_parameters * (1 - 1 / sequence_length)  # logits of one token

    def cache_bytes(self, tokens: int, precision: str) -> int:
        return 2 * self.layers * self.kv_width * tokens * ELEMENT_BYTES[precision]

    def decode_bytes(self, batch_size: int, sequence_length: int, precision: str) -> int:
        """What a step of decoding must read."""
        weights = self.multiplied_parameters * ELEMENT_BYTES[precision]
        return weights + self.cache_bytes(batch_size * sequence_length, precision)

    def gradient_bytes(self, precision: str, is_tuned: bool) -> int:
        return self.parameters * ELEMENT_BYTES[precision if is_tuned else "fp32"]

    def fixed_bytes(self, mode: str, precision: str, shards: int = 1) -> float:
        """The memory of one device, before any sequence."""
        return self.parameters * (STATE_BYTES / shards if mode == "training" else ELEMENT_BYTES[precision])

    def sequence_bytes(self, mode: str, sequence_length: int, precision: str, is_tuned: bool) -> float:
        """Roughly the memory for each sequence of a batch. In training, the plain path needs more."""
        layer = 4 * self.width + self.qkv_width + self.query_width + 3 * self.feed_forward
        if mode == "training":
            values = (self.layers + 1) * layer + self.vocabulary
            values += 0 if is_tuned else self.layers * layer // 2 + 5 * self.vocabulary
            return values * sequence_length * ELEMENT_BYTES[precision]
        working = layer * sequence_length if mode == "prefill" else 4 * self.vocabulary
        return self.cache_bytes(sequence_length, precision) + working * ELEMENT_BYTES[precision]


SHAPES = {
    "tiny": Shape(2, 128, 4, 2, 32, 384, 1024, 10_000.0, is_tied=False),
    "135m": Shape(30, 576, 9, 3, 64, 1536, 49_152, 100_000.0, is_tied=True),  # SmolLM2-135M
    "1b": Shape(16, 2048, 32, 8, 64, 8192, 128_256, 500_000.0, is_tied=True),  # Llama 3.2 1B
    "8b": Shape(32, 4096, 32, 8, 128, 14_336, 128_256, 500_000.0, is_tied=False),  # Llama 3.1 8B
}


def shape_of(settings: dict[str, object]) -> Shape:
    """A model from a config.json carries its dimensions, so that no worker needs the file."""
    own = settings.get("shape")
    return Shape(**own) if isinstance(own, dict) else SHAPES[str(settings["model"])]


def shards_for(settings: dict[str, Any], ranks: int, batch_size: int, sequence_length: int) -> int:
    shape, precision, is_tuned = shape_of(settings), settings["precision"], "tuned" in settings
    if (is_sharded := settings.get("sharded")) is None:
        at_once = settings.get("micro_batch", batch_size)
        batch_bytes = at_once * shape.sequence_bytes("training", sequence_length, precision, is_tuned)
        if at_once < batch_size:  # the early passes' gradients lie beside the all-reduce's buffers
            batch_bytes += shape.gradient_bytes(precision, is_tuned)
        room_bytes = USABLE_SHARE * (settings.get("memory_bytes") or float("inf"))
        is_sharded = shape.fixed_bytes("training", precision) + batch_bytes > room_bytes
    return ranks if is_sharded else 1
