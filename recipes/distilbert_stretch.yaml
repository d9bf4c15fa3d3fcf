# DistilBERT on Emotion author, beside the paper's Table 3.
dataset_name: maze/emotion_author
model_name_or_path: distilbert/distilbert-base-uncased
method: stretch
embedder: word_embeddings
output_dir: runs/distilbert_stretch
