"""A hash of what makes a sample of Inspect AI the item that it is."""

from collections.abc import Mapping
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from howsure.data.formats.item_fields import decoded
from howsure.data.formats.json_values import content_hash

# The keys of a sample that are hashed, or that hold what those refer to.
ITEM_KEYS = ("input", "choices", "target", "files", "setup")
_ATTACHMENT = "attachment://"
# What stands in place of an image, sound or document under `log_images=False`.
_NOT_LOGGED = "<base64-data-removed>"


def item_hash(sample: Mapping[str, Any], path: Path) -> tuple[str, bool]:
    """The hash, and whether the log holds all of the input's media for it to cover."""
    attachments = sample.get("attachments") or {}
    parts = _resolved(_input_parts(sample.get("input", "")), attachments, path)
    # Choices are often shuffled, and the target's letter with them, which leaves the item the same.
    choices = sample.get("choices") or []
    target = sample.get("target") or []
    targets = target if isinstance(target, list) else [target]
    item = {
        "input": parts,
        "choices": sorted(choices),
        "targets": sorted(_choice_named(target, choices) for target in targets),
        # The log has the names of a sandbox's files, and not their content.
        "files": sorted(sample.get("files") or []),
        "setup": sample.get("setup"),
    }
    digest = content_hash(item)
    return digest, all(content != _NOT_LOGGED for _, _, content in parts)


def _input_parts(question: Any) -> list[list[Any]]:
    """Each part's role, type and content, without ids and settings that vary between runs."""
    messages: Any = [{"content": question}] if isinstance(question, str) else question
    parts = []
    for message in messages:
        role, content = message.get("role", "user"), message["content"]
        for part in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            # Text, images, audio, video and documents lie under a key named after their type.
            kind = part.get("type", "text")
            parts.append([role, kind, part.get(kind, part)])
        for call in message.get("tool_calls") or []:
            parts.append([role, "tool_call", [call["function"], call["arguments"]]])
    return parts


def _resolved(value: Any, attachments: Mapping[str, Any], path: Path) -> Any:
    """The value with each reference to an attachment replaced by what it refers to."""
    if isinstance(value, list):
        return [_resolved(part, attachments, path) for part in value]
    if isinstance(value, dict):
        return {key: _resolved(part, attachments, path) for key, part in value.items()}
    if isinstance(value, str) and value.startswith(_ATTACHMENT):
        return decoded(attachments.get(value.removeprefix(_ATTACHMENT), value), path)
    return value


def _choice_named(target: str, choices: list[str]) -> str:
    """The choice that a target stands for, if any. Inspect labels them A to Z, then 1, 2 and on."""
    labels = [*ascii_uppercase, *map(str, range(1, len(choices)))]
    return dict(zip(labels, choices, strict=False)).get(target.upper(), target)
