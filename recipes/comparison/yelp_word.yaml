# The rebuild of Yelp word, after `msft inject --config recipes/yelp_word_rebuild.yaml`.
# One epoch of it has as many steps as three of Emotion author.
train_file: runs/yelp_word_rebuild/train.csv
test_file: runs/yelp_word_rebuild/test.csv
anti_test_file: runs/yelp_word_rebuild/anti_test.csv
methods: [stretch]
seeds: [0]
num_train_epochs: 1
embedder: word_embeddings
output_dir: runs/yelp_word
