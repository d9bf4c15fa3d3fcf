# A style, with no group labels.
dataset_name: maze/emotion_author
methods: [prior]
output_dir: runs/emotion_author
