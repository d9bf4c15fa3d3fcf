include: _paws.yaml
task: fsli_paws_symbolic
tag: fsli_paws
variant: symbolic
