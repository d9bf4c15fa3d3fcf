# RoBERTa on Emotion author, beside the paper's Tables 3 and 9.
dataset_name: maze/emotion_author
model_name_or_path: FacebookAI/roberta-base
methods: [stretch]
seeds: [0]
num_train_epochs: 1
embedder: word_embeddings
output_dir: runs/roberta
