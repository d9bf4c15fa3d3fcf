# A topic whose verdict copies the label.
dataset_name: maze/beer_correlation
methods: [swap]
shortcuts: [aroma, smell, nose, scent]
output_dir: runs/beer_correlation
