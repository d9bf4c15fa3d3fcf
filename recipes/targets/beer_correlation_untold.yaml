# The same topic, with no words declared: `stretch`, and the best of comparison/beer_correlation.yaml.
dataset_name: maze/beer_correlation
methods: [dro, stretch]
embedder: word_embeddings
output_dir: runs/beer_correlation_untold
