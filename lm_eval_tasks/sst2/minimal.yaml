include: _sst2.yaml
task: fsli_sst2_minimal
tag: fsli_sst2
variant: minimal
