site_name: msft-trainer
theme:
  name: readthedocs
markdown_extensions:
  - tables
  - fenced_code
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_section_style: list
            docstring_options:
              warn_missing_types: false
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - index.md
  - tutorial.md
  - How-to guides:
      - how-to/use-production-rows.md
      - how-to/label-in-a-browser.md
      - how-to/rare-label.md
      - how-to/next-month.md
      - how-to/check-a-model.md
      - how-to/gate-in-ci.md
      - how-to/own-trainer.md
      - how-to/reward-models.md
      - how-to/prompted-model.md
      - how-to/write-a-method.md
      - how-to/write-a-shortcut.md
      - how-to/plant-a-shortcut.md
      - how-to/evaluate-an-llm.md
      - how-to/own-prompt-task.md
      - how-to/common-errors.md
  - Explanation:
      - explanation/concepts.md
      - explanation/production-results.md
      - explanation/training-results.md
      - explanation/check-results.md
      - explanation/audit-results.md
      - explanation/reward-results.md
      - explanation/paper-results.md
      - explanation/prompting-results.md
      - explanation/speed.md
  - Reference:
      - reference/methods.md
      - reference/fix.md
      - reference/labels.md
      - reference/check.md
      - reference/audit.md
      - reference/patterns.md
      - reference/train-and-predict.md
      - reference/models-and-devices.md
      - reference/compare.md
      - reference/files.md
      - reference/data-sets.md
      - reference/targets.md
      - reference/plan.md
      - reference/prompt-tasks.md
      - reference/api.md
