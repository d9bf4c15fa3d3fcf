# msft inject --config recipes/yelp_word_rebuild.yaml
# Rebuilds Shortcut Maze's Yelp word from its clean Yelp files: the same cue and formula, but other and fewer rows.
dataset_name: maze/yelp_clean
shortcuts: [honestly]
strength: 1.0
seed: 0
output_dir: runs/yelp_word_rebuild
