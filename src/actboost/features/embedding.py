"""Sentence embeddings, from a model on Hugging Face or in a folder."""

import hashlib
import json
import os
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from actboost.errors import ActboostError

# The model that is offered for a table with text, and what the offer says of it.
SUGGESTED = "Xenova/all-MiniLM-L6-v2"
OFFER = (
    "A pretrained sentence model can read the text. On short English texts it was ten points more "
    "accurate with the same labels. It is a 90 MB download, and no text leaves this computer."
)
_WEIGHTS = ("onnx/model.onnx", "model.onnx")
_POOLING = "1_Pooling/config.json"
_SETTINGS = ("config.json", "special_tokens_map.json", "tokenizer.json", "tokenizer_config.json")
_FILES = [*_SETTINGS, _POOLING, _WEIGHTS[0], f"{_WEIGHTS[0]}_data"]
_POOLINGS = {
    **dict.fromkeys(("cls", "cls_token"), "CLS"),
    # Dividing by the root of the length gives the mean's direction, and only that is kept.
    **dict.fromkeys(("mean", "mean_tokens", "mean_sqrt_len_tokens"), "MEAN"),
    "lasttoken": "LAST_TOKEN",
}
_BATCH = 64


def embed(
    texts: Sequence[str | None], model: str, *, progress: Callable[[int, int], None] | None = None
) -> np.ndarray:
    """Return a float32 unit vector for each text, shape (texts, dimensions); zeros for a blank.

    `model` is a folder or a Hugging Face name, perhaps followed by @ and a revision.
    `progress(done, total)` counts distinct texts.
    """
    embedder, width = _load(*_split(model))
    cleaned = [(text or "").strip() for text in texts]
    distinct = [text for text in dict.fromkeys(cleaned) if text]
    vectors = np.zeros((len(distinct) + 1, width), dtype=np.float32)
    for done, vector in enumerate(embedder.embed(distinct, batch_size=_BATCH), start=1):
        vectors[done] = vector
        if progress and (done % _BATCH == 0 or done == len(distinct)):
            progress(done, len(distinct))
    position = {text: i for i, text in enumerate(distinct, start=1)}
    return vectors[[position.get(text, 0) for text in cleaned]]


def model_reference(model: str) -> str:
    """Return `model` in a form that finds the same weights again, from any working directory.

    A name gains the commit that is in the local cache, and a folder a hash of its weights.
    """
    name, revision = _split(model)
    if Path(name).is_absolute():
        revision = revision or _folder_revision(Path(name))
    elif folder := _cached(name, revision):
        revision = folder.name
    return f"{name}@{revision}" if revision else name


def _split(model: str) -> tuple[str, str | None]:
    """Return a model's name or absolute folder, and its revision if one is given."""
    name, at, revision = model.rpartition("@")
    if not at or Path(model).expanduser().is_dir():
        name, revision = model, ""
    folder = Path(name).expanduser()
    return str(folder.resolve()) if name and folder.is_dir() else name, revision or None


def _folder_revision(folder: Path) -> str | None:
    if (weights := _weights(folder)) is None:
        return None
    with (folder / weights).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


@cache
def _load(model: str, revision: str | None) -> tuple[Any, int]:
    """Return fastembed's runner for the model, and the length of its vectors."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        from fastembed import TextEmbedding
        from fastembed.common.model_description import ModelSource, PoolingType
    except ImportError:
        raise ActboostError(
            "Embeddings need the text extra. In actboost's folder, run: pip install '.[text]'"
        ) from None

    if not (model and (folder := Path(model)).is_dir()):
        folder = _cached(model, revision) or _download(model, revision)
    elif revision not in (None, _folder_revision(folder)):
        raise ActboostError(
            f"The model in {model} has changed since the project was made, so its vectors would "
            "not match the project's. Put the earlier model back, or make a new project."
        )
    weights = _weights(folder)
    if weights is None:
        raise ActboostError(
            f"The model {model!r} has no {_WEIGHTS[0]}. Choose one with ONNX weights, "
            f"such as {SUGGESTED}."
        )
    try:
        pooling = PoolingType(_pooling(folder))
        # fastembed finds a model's recipe by name. A name of our own keeps it from swapping in
        # its own copy of a model that it knows. It only reports `dim`, which we measure instead.
        name = f"actboost:{pooling.value}:{weights}"
        if all(known["model"] != name for known in TextEmbedding.list_supported_models()):
            TextEmbedding.add_custom_model(
                name, pooling, True, ModelSource(hf=name), dim=0, model_file=weights
            )
        embedder = TextEmbedding(name, cache_dir=str(folder), specific_model_path=str(folder))
        (probe,) = embedder.embed(["probe"])
    except Exception as error:  # ONNX Runtime and tokenizers raise plain Exception subclasses.
        cause = str(error).partition("\n")[0].rstrip(".")
        raise ActboostError(
            f"The model {model!r} could not be loaded: {cause}. "
            f"Use a sentence embedding model with ONNX weights, such as {SUGGESTED}."
        ) from error
    return embedder, len(probe)


def _cached(name: str, revision: str | None) -> Path | None:
    """Return the model's folder in the Hugging Face cache, if all of it is there."""
    try:
        from huggingface_hub import snapshot_download

        found = snapshot_download(
            name, revision=revision, allow_patterns=_FILES, local_files_only=True
        )
    except (ImportError, OSError, ValueError):
        return None
    folder = Path(found)
    return folder if _weights(folder) and (folder / "tokenizer.json").exists() else None


def _download(name: str, revision: str | None = None) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(name, revision=revision, allow_patterns=_FILES))
    except Exception as error:  # The hub passes on the errors of whichever HTTP client it uses.
        raise ActboostError(
            f"{name!r} is not a folder, and could not be fetched from Hugging Face "
            f"({type(error).__name__}). Check your connection and the name, which looks like "
            f"{SUGGESTED}."
        ) from error


def _weights(folder: Path) -> str | None:
    return next((name for name in _WEIGHTS if (folder / name).is_file()), None)


def _pooling(folder: Path) -> str:
    """Return how the model turns token vectors into one: the mean, unless it says otherwise."""
    path = folder / _POOLING
    settings = json.loads(path.read_bytes()) if path.is_file() else {}
    # sentence-transformers writes one name or a list, and once wrote a flag for each mode.
    flags = [key.partition("pooling_mode_")[2] for key, on in settings.items() if on is True]
    modes = settings.get("pooling_mode") or list(filter(None, flags))
    mode = modes if isinstance(modes, str) else " and ".join(modes) or "mean"
    if mode not in _POOLINGS:
        raise ValueError(f"It pools its tokens by {mode}, which fastembed does not do")
    return _POOLINGS[mode]
