class: !function lm_eval_tasks.task.FSLITask
corpus: !function lm_eval_tasks.sst2.data.load
questions:
  - What is the sentiment of this sentence from a review?
  - What opinion does the critic express in this sentence?
  - Which tone does this line of a review take?
constraint: Judge by the whole sentence, not by any single word.
natural_labels: [[positive, negative], [good, bad], [great, terrible]]
metadata:
  version: 1.0
