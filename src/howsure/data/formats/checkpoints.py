"""Naming a model so that each of its checkpoints is a model of its own."""

from collections.abc import Mapping
from typing import Any

# Beside `revision`, the arguments of the harness's back ends that load or make other weights.
_WEIGHT_ARGUMENTS = (
    "subfolder",
    "gguf_file",
    "lora_local_path",
    "ckpt_step",
    "autogptq",
    "quantization",
    "load_in_4bit",
    "load_in_8bit",
)
_UNSET = ("", "none", "false")


def revision_of(arguments: Mapping[str, Any]) -> str | None:
    """The revision that a model's arguments name, if any."""
    return _given(arguments, "revision")


def checkpoint_name(model: str, arguments: Mapping[str, Any]) -> str:
    """Such as "pythia@step1000", or "llama@gguf_file=q4.gguf"."""
    parts = [model]
    revision = revision_of(arguments)
    if revision is not None and revision != "main":
        parts.append(revision)
    for key in _WEIGHT_ARGUMENTS:
        if (value := _given(arguments, key)) is not None:
            parts.append(f"{key}={value}")
    return "@".join(parts)


def _given(arguments: Mapping[str, Any], key: str) -> str | None:
    text = str(arguments.get(key))
    return None if text.lower() in _UNSET else text
