"""Saves a classifier with offsets folded into its head, so that a stock pipeline gives the answers that they give."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from peft import PeftModel

from msft_trainer.models.adapter import save_base
from msft_trainer.models.device import occupy, prediction_device, vacating
from msft_trainer.models.head import output_layers
from msft_trainer.models.parts import without_adapter
from msft_trainer.models.saved_model import load_model, saved_config, saved_tokenizer
from msft_trainer.models.tokens import agree_on_padding, choose_max_length, tokenize

_ROWS_READ = 200
_RIDGE = 1e-3
"""As a share of the inputs' mean square."""


@torch.no_grad()
@vacating()
def save_with_offsets(name_or_path: str, offsets: np.ndarray, texts: Sequence[Sequence[str]], folder: Path) -> None:
    """`offsets` has one value for each label. `texts` are rows like those that the model will get."""
    config = saved_config(name_or_path)
    model, _ = load_model(name_or_path, config, device=torch.device("cpu"), keep_dtype=True, for_training=True)
    tokenizer = saved_tokenizer(name_or_path)
    if config.num_labels == 1:  # One logit is the second label's less the first's.
        offsets = offsets[1:] - offsets[:1]

    layers = output_layers(without_adapter(model), len(offsets))
    added = torch.as_tensor(offsets, dtype=torch.float32)
    if layers[0].bias is None:
        direction = _constant_direction(model.eval(), layers, tokenizer, texts)
        for layer in layers:
            layer.weight.add_(torch.outer(added, direction).to(layer.weight))
    else:
        for layer in layers:
            layer.bias.add_(added.to(layer.bias))

    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    if isinstance(model, PeftModel):
        save_base(model, folder)


def _constant_direction(model: Any, layers: list[Any], tokenizer: Any, texts: Sequence[Sequence[str]]) -> torch.Tensor:
    """Returns weights that turn the head's input into about 1, whatever the row. A causal model's head has no bias."""
    agree_on_padding(tokenizer, model.config, model_decides=True)
    rows = tokenize(tokenizer, [side[:_ROWS_READ] for side in texts], choose_max_length(None, tokenizer, model))
    device = prediction_device(use_cpu=False)
    occupy(device, model)
    inputs: list[torch.Tensor] = []

    def keep_last_token(_layer: Any, given: tuple[torch.Tensor, ...]) -> None:
        inputs.append(given[0].reshape(-1, given[0].shape[-1])[-1].cpu().double())

    hooks = [layer.register_forward_pre_hook(keep_last_token) for layer in layers]
    for tokens in rows["input_ids"]:
        model(input_ids=torch.tensor([tokens], device=device))
    for hook in hooks:
        hook.remove()

    states = torch.stack(inputs)
    products = states @ states.T
    ridge = _RIDGE * products.diagonal().mean() * torch.eye(len(states))
    return (states.T @ torch.linalg.solve(products + ridge, torch.ones(len(states), dtype=torch.float64))).float()
