include: _hans.yaml
task: fsli_hans_symbolic
tag: fsli_hans
variant: symbolic
