# The paper's alpha grid and `drop` ablation on the default model, at a cost that a laptop can bear.
dataset_name: maze/emotion_author
methods: [drop]
alpha_grid: true
seeds: [0]
embedder: word_embeddings
output_dir: runs/alpha_grid
