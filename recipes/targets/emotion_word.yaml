# One planted word.
dataset_name: maze/emotion_word
methods: [erase]
shortcuts: [honestly]
output_dir: runs/emotion_word
