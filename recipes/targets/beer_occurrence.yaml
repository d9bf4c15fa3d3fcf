# A passage that is there or not, with no group labels.
dataset_name: maze/beer_occurrence
methods: [prior]
output_dir: runs/beer_occurrence
