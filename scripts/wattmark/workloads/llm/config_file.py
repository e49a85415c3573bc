"""The shape of a model, from the config.json of a Llama-style model on Hugging Face."""

import json
import os
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from wattmark import paths
from wattmark.errors import UserError
from wattmark.options import Count, Positive
from wattmark.workloads.llm.shapes import Shape

FILE_NAME = "config.json"
MOST_BYTES = 1_000_000


class _Rotary(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    rope_theta: Positive | None = None


class _Config(BaseModel):
    """Each `Literal` is something that would make it other work than our model does."""

    model_config = ConfigDict(protected_namespaces=(), allow_inf_nan=False)

    model_type: Literal["llama", "mistral"] = "llama"
    hidden_act: Literal["silu"] = "silu"
    attention_bias: Literal[False] = False
    mlp_bias: Literal[False] = False
    sliding_window: None = None
    num_hidden_layers: Annotated[Count, Field(le=1024)]
    hidden_size: Annotated[Count, Field(le=32_768)]
    num_attention_heads: Annotated[Count, Field(le=256)]
    num_key_value_heads: Count | None = None
    head_dim: Annotated[Count, Field(le=256)] | None = None
    intermediate_size: Annotated[Count, Field(le=262_144)]
    vocab_size: Annotated[Count, Field(le=1_048_576)]
    rms_norm_eps: Positive = 1e-6
    tie_word_embeddings: bool = False
    rope_theta: Positive = 10_000.0
    rope_parameters: _Rotary | None = None  # where newer files keep it


def _file(text: str) -> Path:
    path = paths.from_user(text)
    return path / FILE_NAME if os.path.isdir(path) else path  # noqa: PTH112  # Path's can raise


def name_of(text: str) -> str:
    """Its folder's, unless the file has a name of its own."""
    path = paths.from_user(text).absolute()
    return path.parent.name if path.name == FILE_NAME else path.name.removesuffix(".json")


def _read(file: Path) -> _Config:
    try:
        if not file.is_file() or file.stat().st_size > MOST_BYTES:
            raise UserError(f"llm's `model` is {file}, and there is no {FILE_NAME} there. Mend the path.")
        return _Config.model_validate(json.loads(file.read_bytes()))
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"])) or "its content"
        fault = f"it has no {key}" if first["type"] == "missing" else f"{key} is {first['input']!r:.60}"
        raise UserError(f"{file} does not describe a model that llm can build: {fault}.") from None
    except (OSError, ValueError, RecursionError) as error:
        raise UserError(f"{file} cannot be read as JSON: {error}.") from None


def read_shape(text: str) -> Shape:
    config = _read(file := _file(text))
    heads = config.num_attention_heads
    kv_heads, head_width = config.num_key_value_heads or heads, config.head_dim or config.hidden_size // heads
    if heads % kv_heads or head_width % 8 or not 0 < head_width <= 256:
        raise UserError(
            f"{file} has {heads} heads of width {head_width}, and {kv_heads} key-value heads. The width must "
            "be a multiple of 8 up to 256, and the heads a multiple of the key-value heads."
        )
    return Shape(
        layers=config.num_hidden_layers,
        width=config.hidden_size,
        heads=heads,
        kv_heads=kv_heads,
        head_width=head_width,
        feed_forward=config.intermediate_size,
        vocabulary=config.vocab_size,
        rotary_base=(config.rope_parameters and config.rope_parameters.rope_theta) or config.rope_theta,
        is_tied=config.tie_word_embeddings,
        norm_epsilon=config.rms_norm_eps,
    )
