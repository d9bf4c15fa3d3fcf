# Hypotheses that give their label away. The anti-test is the mismatched hard set.
dataset_name: natural/mnli
model_name_or_path: cross-encoder/ms-marco-MiniLM-L6-v2
methods: [poe]
learning_rate: 1.0e-4
dropout: 0
max_seq_length: 64
num_train_epochs: 1
max_train_samples: 3000
max_predict_samples: 1000
save_strategy: "no"
output_dir: runs/mnli
