include: _hans.yaml
task: fsli_hans_minimal
tag: fsli_hans
variant: minimal
