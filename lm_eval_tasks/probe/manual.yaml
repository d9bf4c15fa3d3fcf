include: _probe.yaml
task: fsli_probe_manual
tag: fsli_probe
variant: manual
