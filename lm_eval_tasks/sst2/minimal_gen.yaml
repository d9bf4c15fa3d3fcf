include: minimal.yaml
task: fsli_sst2_minimal_gen
tag: fsli_sst2_gen
output_type: generate_until
