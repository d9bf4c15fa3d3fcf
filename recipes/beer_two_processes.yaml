# accelerate launch --config_file recipes/accelerate/cpu.yaml -m msft_trainer train --config recipes/beer_two_processes.yaml
dataset_name: maze/beer_correlation
method: stretch
per_device_train_batch_size: 8
embedder: word_embeddings
output_dir: runs/beer_two_processes
