"""Loads a published model's weights into ours, and prints how far its answers are from those of transformers."""

import json

import torch
from huggingface_hub import hf_hub_download
from transformers import AutoModelForCausalLM, AutoTokenizer

from wattmark.workloads.llm.checks import relative_error
from wattmark.workloads.llm.config_file import read_shape
from wattmark.workloads.llm.model import PLAIN, Llama, rotation_table
from wattmark.workloads.llm.shapes import SHAPES

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
PARTS = {
    "attention_norm": ["input_layernorm"],
    "qkv": ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
    "output": ["self_attn.o_proj"],
    "feed_forward_norm": ["post_attention_layernorm"],
    "gate_and_up": ["mlp.gate_proj", "mlp.up_proj"],
    "down": ["mlp.down_proj"],
}

torch.set_grad_enabled(False)
theirs = AutoModelForCausalLM.from_pretrained(NAME, dtype=torch.float32)
shape, given = read_shape(hf_hub_download(NAME, "config.json")), theirs.model.state_dict()
weights = {"embedding": given["embed_tokens.weight"], "norm": given["norm.weight"]}
for layer in range(shape.layers):
    for name, parts in PARTS.items():
        weights[f"blocks.{layer}.{name}"] = torch.cat(
            [given[f"layers.{layer}.{part}.weight"] for part in parts]
        )
ours = Llama(shape)
ours.load_state_dict(weights, assign=True)

text = "A lab measures its nodes before it buys more of them, and again after each driver upgrade."
tokens = AutoTokenizer.from_pretrained(NAME)(text, return_tensors="pt").input_ids
expected, length = theirs(tokens, labels=tokens), tokens.shape[1]
rotation = rotation_table(shape, length, "cpu")
cache = torch.zeros(shape.layers, 2, 1, shape.kv_heads, length, shape.head_width)
ours.hidden(tokens[:, :-1], rotation, PLAIN, cache)
decoded = ours.next_logits(tokens[:, -1:], rotation, PLAIN, cache, length - 1)
found = {
    "is the shape called 135m": shape == SHAPES["135m"],
    "every token": relative_error(ours.hidden(tokens, rotation) @ ours.head.T, expected.logits),
    "from the cache": relative_error(decoded, expected.logits[:, -1]),
    "loss": relative_error(ours(tokens, rotation, PLAIN, 1.0), expected.loss),
}
print(json.dumps(found))
