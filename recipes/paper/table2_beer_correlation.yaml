# Not run. The paper's Tables 2, 4 and 5 on one set: BERT with its baselines, `drop` and alpha grid, for ten epochs.
dataset_name: maze/beer_correlation
model_name_or_path: google-bert/bert-base-uncased
methods: [nfl_co, nfl_cp, dro, dfr, llr, drop]
alpha_grid: true
num_train_epochs: 10
average_last_epochs: 5
output_dir: runs/table2_beer_correlation
