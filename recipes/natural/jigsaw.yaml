# Identity terms in real comments. The anti-test is the identity templates.
dataset_name: natural/jigsaw
methods: [scatter+prior]
word_lists: [identity]
max_seq_length: 48
num_train_epochs: 1
max_predict_samples: 3000
save_strategy: "no"
output_dir: runs/jigsaw
