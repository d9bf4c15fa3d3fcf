include: _probe.yaml
task: fsli_probe_mixed_prompts
tag: fsli_probe
variant: mixed_prompts
