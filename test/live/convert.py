"""Downloads a Granite 3 model and writes it as a 16-bit GGUF file: convert.py REPOSITORY OUTPUT

conda-forge's llama.cpp comes without its converter, which would also need PyTorch.
"""

import json
import sys
import tempfile
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import snapshot_download


def tensors(file):
    """Each tensor of a bfloat16 safetensors file, as the 16 bits of each number."""
    data = np.memmap(file, mode="r")
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    for name, entry in json.loads(data[8:start].tobytes()).items():
        if name == "__metadata__":
            continue
        if entry["dtype"] != "BF16":
            sys.exit(f"{name} is {entry['dtype']}, and only BF16 is read.")
        begin, end = entry["data_offsets"]
        yield name, np.asarray(data[start + begin : start + end]).view(np.uint16).reshape(entry["shape"])


def interleave(weights, heads):
    """llama.cpp rotates neighbouring pairs of a head, where Transformers rotates its two halves."""
    return weights.reshape(heads, 2, -1, weights.shape[-1]).swapaxes(1, 2).reshape(weights.shape)


def convert(folder, output):
    config = json.loads((folder / "config.json").read_text())
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(output, "granite")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_attention_scale(config["attention_multiplier"])
    writer.add_embedding_scale(config["embedding_multiplier"])
    writer.add_residual_scale(config["residual_multiplier"])
    writer.add_logit_scale(config["logits_scaling"])
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_BF16)

    tokenizer = json.loads((folder / "tokenizer.json").read_text(encoding="utf-8"))
    tokens = {number: (text, gguf.TokenType.NORMAL) for text, number in tokenizer["model"]["vocab"].items()}
    for token in tokenizer["added_tokens"]:
        tokens[token["id"]] = (token["content"], gguf.TokenType.CONTROL if token["special"] else gguf.TokenType.USER_DEFINED)
    texts, types = zip(*(tokens[number] for number in range(config["vocab_size"])))
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(texts)
    writer.add_token_types(types)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.GRANITE, config["num_hidden_layers"])
    for file in sorted(folder.glob("*.safetensors")):
        for name, weights in tensors(file):
            target, projection = names.get_name(name, (".weight",)), name.split(".")[-2]
            if projection in heads:
                weights = interleave(weights, heads[projection])
            if weights.ndim == 2:
                writer.add_tensor(target, weights, raw_dtype=gguf.GGMLQuantizationType.BF16)
            else:
                writer.add_tensor(target, (weights.astype(np.uint32) << 16).view(np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    repository, target = sys.argv[1], Path(sys.argv[2])
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        files = ["config.json", "tokenizer.json", "tokenizer_config.json", "*.safetensors"]
        snapshot_download(repository, local_dir=scratch, allow_patterns=files)
        convert(Path(scratch), target)
