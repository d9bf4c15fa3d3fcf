# DistilBERT on Emotion author, beside the paper's Table 3. Run it with --method none and --method stretch.
dataset_name: maze/emotion_author
model_name_or_path: distilbert/distilbert-base-uncased
