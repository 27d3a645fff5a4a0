"""`ask` against llama.cpp's server. So small a model tests the protocol, and not the quality.

It needs `llama-server` on the path, as conda-forge's llama.cpp provides, and the package gguf.
"""

import json
import shutil
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from urllib.request import urlopen

import numpy as np
import polars as pl
import pytest

from actboost import ActboostError, Project
from actboost.project import Session

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("llama-server"), reason="llama-server is not installed"),
    pytest.mark.filterwarnings("ignore::actboost.ActboostWarning"),
]
MODEL, KEY = "HuggingFaceTB/SmolLM2-135M-Instruct", "key-for-this-test"
TEXTS = [
    "I was charged twice for my order, please refund me.",
    "I forgot my password and cannot sign in.",
    "The invoice shows the wrong amount.",
    "My account is locked after three attempts.",
]


def tensors(path):
    """Yield the name and values of each bfloat16 tensor in a safetensors file."""
    data = np.memmap(path, mode="r")
    start = 8 + int(data[:8].view("<u8")[0])
    for name, entry in json.loads(data[8:start].tobytes()).items():
        if name != "__metadata__":
            assert entry["dtype"] == "BF16"
            halves = data[start:][slice(*entry["data_offsets"])].view("<u2")
            yield name, (halves.astype("<u4") << 16).view("<f4").reshape(entry["shape"])


def convert(target):
    """Download the model, and write it in llama.cpp's format."""
    gguf, hub = pytest.importorskip("gguf"), pytest.importorskip("huggingface_hub")
    config, tokenizer, chat = (
        json.loads(Path(hub.hf_hub_download(MODEL, f"{name}.json")).read_text("utf-8"))
        for name in ("config", "tokenizer", "tokenizer_config")
    )
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    vocabulary, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special, kinds = {token["content"] for token in tokenizer["added_tokens"]}, gguf.TokenType
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.CONTROL if t in special else kinds.NORMAL for t in tokens])
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_chat_template(chat["chat_template"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, values in tensors(hub.hf_hub_download(MODEL, "model.safetensors")):
        if n := heads.get(name.split(".")[-2]):  # llama.cpp interleaves the rotary dimensions.
            values = values.reshape(n, 2, -1, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
        kind = np.float16 if values.ndim == 2 else np.float32
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), values.astype(kind))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    convert(model := tmp_path_factory.mktemp("model") / "smol.gguf")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} --api-key {KEY} --ctx-size 1024 --parallel 2 -t 1"
    with subprocess.Popen(["llama-server", "--model", model, *options.split()]) as server:
        try:
            deadline = time.monotonic() + 120
            while server.poll() is None and time.monotonic() < deadline:
                with suppress(OSError), urlopen(f"http://127.0.0.1:{port}/health"):
                    break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()
    model.unlink()


@pytest.fixture
def create(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    return lambda texts, **options: Project.create(
        pl.DataFrame({"text": texts}), tmp_path / "p", classes=["billing", "login"], **options
    )


def test_classes_come_with_confidences_and_a_long_row_is_a_miss(url, create):
    project = create([*TEXTS, "A very long complaint. " * 500])
    report = project.ask("smol", base_url=url, calls_at_once=2)
    assert (report["labelled"], report["misses"]) == (4, {"too long": 1})
    assert 4 * 50 < report["tokens"] < 4 * 300
    for row in range(4):
        (guess,) = Session(project).guesses(row)
        assert guess.label in project.classes
        assert 0 < guess.confidence < 1


def test_tags_as_the_labeller(url, create):
    project = create(TEXTS, task="tags")
    assert project.ask("smol", base_url=url, answer=True, n=3, calls_at_once=2)["labelled"] == 3
    assert (project.export()["source"] == "model-labelled").sum() == 3


def test_a_wrong_key(url, create, monkeypatch):
    project = create(TEXTS)
    monkeypatch.setenv("OPENAI_API_KEY", "another-key")
    with pytest.raises(ActboostError, match="does not accept the key"):
        project.ask("smol", base_url=url)
