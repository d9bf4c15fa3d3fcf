# Every method that needs no declared words, once each, on a topic. The groups are the plan's clusters.
dataset_name: maze/beer_correlation
methods: [stretch, prior, drop, reweight, dro, dfr, llr, self, nfl_co, nfl_cp, jtt, afr]
seeds: [0]
embedder: word_embeddings
output_dir: runs/every_method_beer_correlation
