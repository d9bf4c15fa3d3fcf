"""A classifier in ONNX Runtime, for `benchmarks.predict_speed`. It needs `pip install onnx onnxruntime`."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from onnxruntime.quantization import quantize_dynamic
from onnxruntime.transformers.optimizer import optimize_model
from transformers import AutoModelForSequenceClassification

_INPUTS = ["input_ids", "attention_mask", "token_type_ids"]


def sessions(model_name: str, folder: Path) -> dict[str, list[Any]]:
    """In each precision, the exported graph and the one with fused attention. Either can be the faster."""
    model = AutoModelForSequenceClassification.from_pretrained(model_name, attn_implementation="eager").eval()
    plain, fused = str(folder / "plain.onnx"), str(folder / "fused.onnx")
    torch.onnx.export(
        model,
        kwargs={name: torch.tensor([[1, 1, 1], [1, 1, 0]]) for name in _INPUTS},
        f=plain,
        input_names=_INPUTS,
        dynamic_axes={name: {0: "rows", 1: "tokens"} for name in _INPUTS},
        opset_version=17,
        dynamo=False,
    )
    optimize_model(plain, "bert", model.config.num_attention_heads, model.config.hidden_size).save_model_to_file(fused)
    for path in (plain, fused):
        options = {"DefaultTensorType": onnx.TensorProto.FLOAT}
        quantize_dynamic(path, f"{path}.int8", per_channel=True, extra_options=options)
    one_thread = onnxruntime.SessionOptions()
    one_thread.intra_op_num_threads = 1
    return {
        precision: [onnxruntime.InferenceSession(path + suffix, one_thread) for path in (plain, fused)]
        for precision, suffix in (("fp32", ""), ("int8", ".int8"))
    }


def answers(session: Any, tokenizer: Any, batch_size: int, texts: list[str]) -> np.ndarray:
    """Rows of like length go together, as they do in `msft predict`."""
    encoded = tokenizer(texts, truncation=True)
    order, found = np.argsort(list(map(len, encoded["input_ids"]))), np.empty(len(texts), dtype=int)
    for rows in np.split(order, range(batch_size, len(order), batch_size)):
        batch = tokenizer.pad({name: [encoded[name][row] for row in rows] for name in _INPUTS}, return_tensors="np")
        found[rows] = session.run(None, dict(batch))[0].argmax(axis=1)
    return found
