include: _probe.yaml
task: fsli_probe_minimal
tag: fsli_probe
variant: minimal
