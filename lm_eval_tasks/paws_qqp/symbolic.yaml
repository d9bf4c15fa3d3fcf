include: _paws_qqp.yaml
task: fsli_paws_qqp_symbolic
tag: fsli_paws_qqp
variant: symbolic
