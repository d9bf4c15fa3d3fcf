# Every method that needs no declared words, once each, on a style. The groups are the plan's clusters.
dataset_name: maze/emotion_author
methods: [stretch, prior, drop, reweight, dro, dfr, llr, self, nfl_co, nfl_cp, jtt, afr]
seeds: [0]
embedder: word_embeddings
output_dir: runs/every_method_emotion_author
