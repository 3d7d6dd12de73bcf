"""Writes four architectures with both of PyTorch's exporters, small and with seeded weights, for `runtime_speed`.

Argument: a folder. Run this file in an environment of its own, with torch, transformers, diffusers and onnxscript.
"""

import sys
from pathlib import Path

import diffusers
import numpy as np
import torch
import transformers


class Called(torch.nn.Module):
    """A model with plain tensors for its inputs and outputs."""

    def __init__(self, model, call):
        super().__init__()
        self.model, self.call = model, call
        for parameter in model.parameters():
            if parameter.ndim == 1:  # Fresh scales are 1 and fresh biases 0, which passes would simply remove.
                parameter.data += 0.1 * torch.randn_like(parameter)

    def forward(self, *inputs):
        return self.call(self.model, *inputs)


def tokens(length):
    return torch.randint(3, 500, (2, length))


def padding(length):
    return torch.tensor([[1] * length, [1] * (length - 3) + [0] * 3])


def t5():
    sizes = {"vocab_size": 512, "d_model": 256, "d_kv": 64, "d_ff": 512, "num_layers": 1, "num_heads": 4}
    model = transformers.T5ForConditionalGeneration(transformers.T5Config(**sizes, decoder_start_token_id=0))

    def call(model, ids, mask, target):
        return model(input_ids=ids, attention_mask=mask, decoder_input_ids=target, use_cache=False).logits

    axes = {"ids": {0: "batch", 1: "seq"}, "mask": {0: "batch", 1: "seq"}, "target": {0: "batch", 1: "new"}}
    return Called(model, call), {"ids": tokens(48), "mask": padding(48), "target": tokens(20)}, axes


def qwen():
    sizes = {"vocab_size": 512, "hidden_size": 256, "intermediate_size": 512, "num_hidden_layers": 2}
    config = transformers.Qwen2Config(**sizes, num_attention_heads=4, num_key_value_heads=2)

    def call(model, ids, mask, *past):
        cache = transformers.DynamicCache(config=config)
        for layer in range(2):
            cache.update(*past[2 * layer : 2 * layer + 2], layer)
        result = model(input_ids=ids, attention_mask=mask, past_key_values=cache, use_cache=True)
        return result.logits, *(each for layer in result.past_key_values.layers for each in (layer.keys, layer.values))

    past = {f"past_{index}": torch.randn(2, 2, 40, 64) for index in range(4)}
    axes = {"ids": {0: "batch", 1: "seq"}, "mask": {0: "batch", 1: "total"}}
    axes |= {name: {0: "batch", 2: "past"} for name in past}
    return Called(transformers.Qwen2ForCausalLM(config), call), {"ids": tokens(3), "mask": padding(43), **past}, axes


def detr():
    backbone = transformers.ResNetConfig(
        embedding_size=16, hidden_sizes=[16, 32, 64, 64], depths=[1] * 4, out_features=["stage4"]
    )
    encoder = {"encoder_layers": 1, "encoder_ffn_dim": 256, "encoder_attention_heads": 4}
    decoder = {"decoder_layers": 2, "decoder_ffn_dim": 256, "decoder_attention_heads": 4}
    config = transformers.DetrConfig(backbone_config=backbone, d_model=128, num_queries=30, **encoder, **decoder)

    def call(model, image):
        result = model(pixel_values=image)
        return result.logits, result.pred_boxes

    return Called(transformers.DetrForObjectDetection(config), call), {"image": torch.randn(1, 3, 192, 192)}, {}


def unet():
    model = diffusers.UNet2DConditionModel(
        sample_size=16,
        block_out_channels=(32, 64),
        layers_per_block=1,
        down_block_types=("CrossAttnDownBlock2D", "DownBlock2D"),
        up_block_types=("UpBlock2D", "UpBlock2D"),
        cross_attention_dim=48,
        attention_head_dim=2,
        norm_num_groups=8,
    )
    inputs = {"x": torch.randn(2, 4, 16, 16), "time": torch.tensor([10.0, 500.0]), "text": torch.randn(2, 20, 48)}
    return Called(model, lambda model, *given: model(*given).sample), inputs, {name: {0: "batch"} for name in inputs}


def main(folder):
    torch.manual_seed(0)
    Path(folder).mkdir(parents=True, exist_ok=True)
    for architecture in (t5, qwen, detr, unet):
        model, inputs, axes = architecture()
        shapes = (tuple(axes.values()),) if axes else None
        exporters = {
            "legacy": {"dynamo": False, "dynamic_axes": axes, "opset_version": 17},
            "dynamo": {"dynamo": True, "dynamic_shapes": shapes, "external_data": False},
        }
        for exporter, options in exporters.items():
            path = Path(folder, f"{architecture.__name__}_{exporter}.onnx")
            with torch.no_grad():
                torch.onnx.export(model.eval(), tuple(inputs.values()), path, input_names=list(inputs), **options)
            np.savez(path.with_suffix(".npz"), **{name: tensor.numpy() for name, tensor in inputs.items()})


if __name__ == "__main__":
    main(*sys.argv[1:])
