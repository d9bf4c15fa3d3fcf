include: _paws_qqp.yaml
task: fsli_paws_qqp_minimal
tag: fsli_paws_qqp
variant: minimal
