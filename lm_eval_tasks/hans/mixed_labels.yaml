include: _hans.yaml
task: fsli_hans_mixed_labels
tag: fsli_hans
variant: mixed_labels
