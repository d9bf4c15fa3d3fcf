# For `msft train`: `stretch` with every default.
dataset_name: maze/beer_correlation
method: stretch
seed: 0
output_dir: runs/default_stretch_beer_correlation
