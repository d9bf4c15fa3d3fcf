# For `msft train`: the paper's ten epochs and its alpha, with the clusters that `stretch` takes by default.
dataset_name: maze/emotion_author
model_name_or_path: distilbert/distilbert-base-uncased
method: stretch
alpha: 0.1
num_train_epochs: 10
average_last_epochs: 5
seed: 0
output_dir: runs/ten_epochs_default_reading
