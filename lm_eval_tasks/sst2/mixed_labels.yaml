include: _sst2.yaml
task: fsli_sst2_mixed_labels
tag: fsli_sst2
variant: mixed_labels
