include: _sst2.yaml
task: fsli_sst2_manual_symbolic
tag: fsli_sst2
variant: manual_symbolic
