include: _paws.yaml
task: fsli_paws_minimal
tag: fsli_paws
variant: minimal
