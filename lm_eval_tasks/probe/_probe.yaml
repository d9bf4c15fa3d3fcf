class: !function lm_eval_tasks.task.FSLITask
corpus: !function lm_eval_tasks.probe.data.load
questions:
  - Does sentence 2 follow from sentence 1?
  - Given sentence 1, is sentence 2 certain?
  - Does sentence 1 imply sentence 2?
constraint: Judge by who does what to whom, not by the words that the sentences share.
natural_labels: [["Yes", "No"], ["True", "False"], [Entailment, Non-entailment]]
metadata:
  version: 1.0
