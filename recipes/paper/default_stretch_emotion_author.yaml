# For `msft train`: `stretch` with every default.
dataset_name: maze/emotion_author
method: stretch
seed: 0
output_dir: runs/default_stretch_emotion_author
