include: _paws_qqp.yaml
task: fsli_paws_qqp_mixed_labels
tag: fsli_paws_qqp
variant: mixed_labels
