# Not run. One backbone of the paper's Table 3: plain training and the alpha grid, for ten epochs.
# For its other columns, pass --dataset_name maze/beer_correlation or maze/yelp_word, and another --output_dir.
dataset_name: maze/emotion_author
model_name_or_path: distilbert/distilbert-base-uncased
alpha_grid: true
num_train_epochs: 10
average_last_epochs: 5
output_dir: runs/table3_distilbert
