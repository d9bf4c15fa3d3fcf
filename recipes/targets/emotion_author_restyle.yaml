# A style, with no group labels: what restyle adds to prior.
dataset_name: maze/emotion_author
methods: [prior, restyle+prior]
output_dir: runs/emotion_author_restyle
