"""Sentence embeddings, with a real model that Hugging Face serves on first use."""

import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest

from actboost import ActboostError
from actboost.features import embedding
from actboost.features.embedding import embed, model_reference

MODEL = "Xenova/all-MiniLM-L6-v2"
TEXTS = ["My card has not arrived", "I am still waiting for the new card", "Rain is due on Monday"]


@pytest.fixture(scope="module")
def vectors():
    try:
        embedding._download(MODEL)
    except ActboostError as error:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"The model cannot be fetched: {error}")
    return embed(TEXTS, MODEL)


@pytest.fixture
def folder(vectors, tmp_path):
    source = embedding._download(MODEL)
    for name in ("config.json", "tokenizer.json", "tokenizer_config.json"):
        (tmp_path / name).write_bytes((source / name).read_bytes())
    (tmp_path / "model.onnx").symlink_to(source / "onnx/model.onnx")
    return tmp_path


def token_vectors(folder, text):
    """The model's raw output, without fastembed."""
    from onnxruntime import InferenceSession
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    ids = np.array([tokenizer.encode(text).ids])
    inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
    return InferenceSession(folder / "model.onnx").run(None, inputs)[0][0]


def test_texts_alike_in_meaning_are_close(vectors):
    assert vectors.shape == (3, 384)
    assert vectors.dtype == np.float32
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.3


def test_a_folder_gives_the_mean_of_the_token_vectors(vectors, folder):
    mean = token_vectors(folder, TEXTS[0]).mean(axis=0)
    np.testing.assert_allclose(vectors[0], mean / np.linalg.norm(mean), atol=1e-5)
    np.testing.assert_allclose(embed(TEXTS, str(folder)), vectors, atol=1e-5)


def test_a_model_that_pools_on_its_first_token(folder):
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text(json.dumps({"pooling_mode_cls_token": True}))
    first = token_vectors(folder, TEXTS[0])[0]
    (vector,) = embed(TEXTS[:1], str(folder))
    np.testing.assert_allclose(vector, first / np.linalg.norm(first), atol=1e-5)


def test_blanks_copies_and_very_long_texts(vectors):
    seen = []
    texts = [None, TEXTS[1], " ", TEXTS[1], "word " * 5000]
    result = embed(texts, MODEL, progress=lambda *step: seen.append(step))
    assert not result[[0, 2]].any()
    np.testing.assert_allclose(result[[1, 3]], vectors[[1, 1]], atol=1e-5)
    assert np.linalg.norm(result[4]) == pytest.approx(1, abs=1e-5)
    assert seen[-1] == (2, 2)
    assert embed([], MODEL).shape == (0, 384)


def test_a_folder_is_found_again_from_elsewhere(tmp_path, monkeypatch):
    (tmp_path / "model").mkdir()
    monkeypatch.chdir(tmp_path)
    assert Path(model_reference("model")) == tmp_path.resolve() / "model"


def test_a_reference_names_the_revision_and_finds_only_that(vectors, folder):
    reference = model_reference(MODEL)
    assert reference == f"{MODEL}@{embedding._download(MODEL).name}" == model_reference(reference)
    np.testing.assert_array_equal(embed(TEXTS, reference), vectors)
    with pytest.raises(ActboostError, match="could not be fetched"):
        embed(TEXTS, f"{MODEL}@{'0' * 40}")
    reference = model_reference(str(folder))
    (folder / "model.onnx").unlink()
    (folder / "model.onnx").write_text("newer weights")
    with pytest.raises(ActboostError, match="has changed since"):
        embed(TEXTS, reference)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "fastembed", None)
    with pytest.raises(ActboostError, match=r"\[text\]"):
        embed(TEXTS, "not-loaded-before")


def test_a_missing_or_broken_model_is_named(tmp_path):
    with pytest.raises(ActboostError, match="is not a folder"):
        embed(TEXTS, str(tmp_path / "absent"))
    with pytest.raises(ActboostError, match="ONNX weights"):
        embed(TEXTS, str(tmp_path))
    (tmp_path / "model.onnx").write_text("not a model")
    with pytest.raises(ActboostError, match="could not be loaded"):
        embed(TEXTS, str(tmp_path))


@pytest.mark.parametrize(
    ("settings", "pooling"),
    [
        ({"pooling_mode": "cls", "include_prompt": True}, "CLS"),
        ({"pooling_mode": ["lasttoken"]}, "LAST_TOKEN"),
        ({"pooling_mode_mean_tokens": True, "pooling_mode_cls_token": False}, "MEAN"),
        ({"pooling_mode": ["mean", "max"]}, None),
    ],
)
def test_the_pooling_mode_is_read_in_its_old_and_new_forms(tmp_path, settings, pooling):
    (tmp_path / "1_Pooling").mkdir()
    (tmp_path / "1_Pooling/config.json").write_text(json.dumps(settings))
    if pooling:
        assert embedding._pooling(tmp_path) == pooling
    else:
        with pytest.raises(ValueError, match="by mean and max"):
            embedding._pooling(tmp_path)
