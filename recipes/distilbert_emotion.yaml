# DistilBERT on Emotion author, beside the paper's Table 3. Add --method none or stretch, and an --output_dir.
dataset_name: maze/emotion_author
model_name_or_path: distilbert/distilbert-base-uncased
