# BERT on Emotion author, beside the paper's Tables 2 and 5.
dataset_name: maze/emotion_author
model_name_or_path: google-bert/bert-base-uncased
methods: [stretch, prior]
seeds: [0]
num_train_epochs: 2
embedder: word_embeddings
output_dir: runs/bert
