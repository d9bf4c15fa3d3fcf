# No shortcut: what prior costs when it is not needed.
dataset_name: maze/emotion_clean
methods: [prior]
output_dir: runs/emotion_clean
