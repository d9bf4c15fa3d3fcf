include: _probe.yaml
task: fsli_probe_symbolic
tag: fsli_probe
variant: symbolic
