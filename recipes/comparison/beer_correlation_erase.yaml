# msft train: `erase` on a topic, told the words that targets/beer_correlation.yaml gives `swap`.
dataset_name: maze/beer_correlation
method: erase
shortcuts: [aroma, smell, nose, scent]
seed: 0
output_dir: runs/beer_correlation_erase
