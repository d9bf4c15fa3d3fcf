# Three seeds for `stretch` and for the second best of emotion_author.yaml. The best, `prior`, is in targets/.
dataset_name: maze/emotion_author
methods: [stretch, dro]
output_dir: runs/emotion_author_seeds
