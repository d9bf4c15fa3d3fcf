# DistilBERT, beside the paper's Table 3: its ten epochs on Emotion author, plain and at its alpha.
dataset_name: maze/emotion_author
model_name_or_path: distilbert/distilbert-base-uncased
alphas: [0.1]
num_train_epochs: 10
average_last_epochs: 5
embedder: word_embeddings
output_dir: runs/ten_epochs_distilbert
