include: _sst2.yaml
task: fsli_sst2_symbolic
tag: fsli_sst2
variant: symbolic
