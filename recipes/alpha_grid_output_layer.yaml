# The alpha grid under the other reading of "embedding layer": its output, after positions and LayerNorm.
dataset_name: maze/emotion_author
alpha_grid: true
method_options: [stretch.layer=output]
seeds: [0]
embedder: word_embeddings
output_dir: runs/alpha_grid_output_layer
