# A style, with no group labels: `stretch`, and the best two of comparison/emotion_author.yaml.
dataset_name: maze/emotion_author
methods: [prior, dro, stretch]
embedder: word_embeddings
output_dir: runs/emotion_author
