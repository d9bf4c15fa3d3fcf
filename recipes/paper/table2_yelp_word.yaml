# The paper's Yelp set with BERT: its alpha grid and its `drop` ablation, by its ten-epoch protocol.
dataset_name: maze/yelp_word
model_name_or_path: google-bert/bert-base-uncased
methods: [drop]
alpha_grid: true
num_train_epochs: 10
average_last_epochs: 5
output_dir: runs/paper_yelp_word
