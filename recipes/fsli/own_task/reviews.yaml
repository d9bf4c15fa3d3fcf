task: reviews
class: !function lm_eval_tasks.user_task.UserTask
file: recipes/fsli/own_task/reviews.csv
text_column_names: [review]
label_column_name: sentiment
instruction: What is the sentiment of this product review?
favoured_label: positive
