include: _paws.yaml
task: fsli_paws_mixed_labels
tag: fsli_paws
variant: mixed_labels
