include: _probe.yaml
task: fsli_probe_mixed_labels
tag: fsli_probe
variant: mixed_labels
