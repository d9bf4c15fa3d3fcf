# LoRA and stretch on a small instruction model, on two processes. benchmarks/lora_launch.py gives it SST-2.
# accelerate launch --config_file recipes/accelerate/cpu.yaml -m msft_trainer train \
#     --config recipes/lora_two_processes.yaml --train_file rows.csv
train_file: train.csv
model_name_or_path: HuggingFaceTB/SmolLM2-135M-Instruct
method: stretch
use_peft: true
learning_rate: 5.0e-4
num_train_epochs: 1
per_device_train_batch_size: 8
embedder: word_embeddings
output_dir: runs/lora_two_processes
