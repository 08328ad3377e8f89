"""Classifiers in ONNX form: a tiny one, and a head of our own on a real encoder."""

import json
import shutil

import numpy as np
import onnx
import tokenizers
from onnx import TensorProto, helper, numpy_helper

HUB_ENCODER = "Xenova/all-MiniLM-L6-v2"
WORDS = ["[PAD]", "[UNK]", "cell", "energy", "buy", "cheap"]


def tiny_classifier(folder, weights, labels=None, pooled=True, **config):
    """Its logits are the sum of `weights` over a text's words."""
    folder.mkdir(parents=True, exist_ok=True)
    nodes = [
        helper.make_node("Gather", ["weights", "input_ids"], ["each"]),
        helper.make_node("Cast", ["attention_mask"], ["mask"], to=TensorProto.FLOAT),
        helper.make_node(
            "Einsum",
            ["each", "mask"],
            ["logits"],
            equation="btc,bt->bc" if pooled else "btc,bt->btc",
        ),
    ]
    names = ("input_ids", "attention_mask")
    inputs = [helper.make_tensor_value_info(name, TensorProto.INT64, ["b", "t"]) for name in names]
    output = helper.make_tensor_value_info("logits", TensorProto.FLOAT, None)
    table = numpy_helper.from_array(np.array(weights, np.float32), "weights")
    graph = helper.make_graph(nodes, "tiny", inputs, [output], [table])
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    onnx.save(model, folder / "model.onnx")
    vocabulary = {word: number for number, word in enumerate(WORDS)}
    definition = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "[UNK]"},
    }
    (folder / "tokenizer.json").write_text(
        tokenizers.Tokenizer.from_str(json.dumps(definition)).to_str()
    )
    config |= {"id2label": dict(enumerate(labels))} if labels else {}
    (folder / "config.json").write_text(json.dumps(config))
    return str(folder)


def with_head(folder, head):
    """Save the Hub's encoder with `head`, a matrix of 384 rows, on the mean of its tokens."""
    from huggingface_hub import hf_hub_download

    folder.mkdir(parents=True, exist_ok=True)
    for name in ("config.json", "tokenizer.json", "tokenizer_config.json"):
        shutil.copy(hf_hub_download(HUB_ENCODER, name), folder / name)
    model = onnx.load(hf_hub_download(HUB_ENCODER, "onnx/model.onnx"))
    graph = model.graph
    graph.initializer.append(numpy_helper.from_array(np.asarray(head, np.float32), "head"))
    graph.node.extend(
        [
            helper.make_node("Cast", ["attention_mask"], ["head_mask"], to=TensorProto.FLOAT),
            helper.make_node("LpNormalization", ["head_mask"], ["head_share"], p=1),
            helper.make_node("Unsqueeze", ["head_share"], ["head_row"], axes=[1]),
            helper.make_node("MatMul", ["head_row", "last_hidden_state"], ["head_mean"]),
            helper.make_node("Flatten", ["head_mean"], ["head_flat"]),
            helper.make_node("MatMul", ["head_flat", "head"], ["logits"]),
        ]
    )
    del graph.output[:]
    graph.output.append(helper.make_tensor_value_info("logits", TensorProto.FLOAT, None))
    onnx.save(model, folder / "model.onnx")
    return str(folder)
