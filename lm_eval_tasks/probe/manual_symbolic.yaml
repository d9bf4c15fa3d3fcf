include: _probe.yaml
task: fsli_probe_manual_symbolic
tag: fsli_probe
variant: manual_symbolic
