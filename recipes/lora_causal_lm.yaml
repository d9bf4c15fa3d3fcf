# LoRA and stretch on a causal language model.
dataset_name: maze/emotion_author
model_name_or_path: distilbert/distilgpt2
method: stretch
use_peft: true
learning_rate: 5.0e-4
num_train_epochs: 2
embedder: word_embeddings
output_dir: runs/lora_causal_lm
