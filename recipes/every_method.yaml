# The methods that use groups, and the baselines, once each on the cheapest set. The declared word gives the groups.
dataset_name: maze/emotion_word
methods: [drop, prior, reweight, dro, dfr, llr, self, nfl_co, nfl_cp, jtt, afr]
shortcuts: [honestly]
missing_label: ignore
seeds: [0]
embedder: word_embeddings
output_dir: runs/every_method
