# msft train: `drop` under the other reading of a cluster that lacks a label, which balances the labels that it has.
dataset_name: maze/emotion_author
method: drop
missing_label: ignore
seed: 0
output_dir: runs/drop_present_labels
