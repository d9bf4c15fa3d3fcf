"""The commands, and what the short help of each shows. Run `python -m scripts.flag_table` after a change to `shown`."""

from collections.abc import Callable
from dataclasses import dataclass

from msft_trainer.cli.library_flags import LibraryFlags, lm_eval_flags, training_flags


@dataclass(frozen=True)
class Command:
    summary: str
    example: str
    shown: str = ""
    """The flags that most users need, in order."""
    library_flags: Callable[[], LibraryFlags | None] = dict
    """Those that it hands to another library."""
    needs_arguments: bool = True


_COLUMNS = "text_column_names label_column_name"
_TRAINING = "model_name_or_path num_train_epochs learning_rate per_device_train_batch_size max_seq_length use_peft"
_SCORED_DATA = f"train_file test_file anti_test_file dataset_name {_COLUMNS}"

COMMANDS = {
    "fix": Command(
        "find a file's shortcuts, train past them, and check that it worked",
        """\
msft fix train.csv --production_file logs.csv   # writes fixed/to_label.csv
# Fill in its labels, and then:
msft fix train.csv --production_file fixed/to_label.csv""",
        f"file production_file rows_to_label trained_model output_dir test_file {_COLUMNS} label_column_names "
        f"do_regression shortcuts patterns leave {_TRAINING} config",
        training_flags,
    ),
    "demo": Command(
        "see fix at work on generated reviews with a planted shortcut",
        "msft demo",
        "output_dir model_name_or_path seed",
        needs_arguments=False,
    ),
    "audit": Command(
        "rank and name the shortcuts that a labelled file may hold",
        "msft audit reviews.csv --production_file logs.csv",
        f"file production_file model_name_or_path output_dir max_findings encoder dataset_name {_COLUMNS} "
        "label_column_names do_regression encoding",
    ),
    "check": Command(
        "test whether a classifier or a reward model leans on a shortcut",
        """\
msft check comments.csv --model_name_or_path my-model
msft check comments.csv --model_name_or_path my-model --word_lists identity""",
        "file model_name_or_path shortcuts word_lists patterns shortcuts_file findings against fail_if_leans "
        f"min_effect max_predictions output_dir prompt_task {_COLUMNS}",
    ),
    "train": Command(
        "train one classifier or reward model with --method",
        """\
msft train --train_file train.csv --test_file test.csv --method auto \\
    --output_dir model""",
        f"{_SCORED_DATA} production_file output_dir method method_options alpha shortcuts shortcuts_file {_TRAINING} "
        "config",
        training_flags,
    ),
    "compare": Command(
        "train methods x seeds on one data set, and report which worked",
        """\
msft compare --train_file train.csv --test_file test.csv \\
    --anti_test_file anti.csv --methods stretch prior --output_dir runs""",
        f"{_SCORED_DATA} output_dir methods seeds alphas jobs shortcuts shortcuts_file {_TRAINING} config",
        training_flags,
    ),
    "predict": Command(
        "label a file with a classifier, and score it if it has labels",
        "msft predict new.csv --model_name_or_path fixed/model --output_dir labelled",
        f"file model_name_or_path output_dir output_format prompt_task max_seq_length bf16 use_cpu {_COLUMNS} encoding",
    ),
    "inject": Command(
        "plant a shortcut in clean data",
        "msft inject reviews.csv --kind family --strength 0.8 --output_dir planted",
        f"file output_dir kind shortcuts strength test_strength test_file test_size {_COLUMNS} seed config",
    ),
    "eval": Command(
        "run lm_eval with the fsli_* tasks and the prefix cache",
        """\
msft eval --model_args pretrained=google/flan-t5-base --tasks fsli_probe
msft eval ls tags   # lists the tasks""",
        "tasks model model_args num_fewshot limit apply_chat_template output_path",
        lm_eval_flags,
    ),
    "tasks-path": Command(
        "print the folder for lm_eval --include_path",
        'lm_eval --include_path "$(msft tasks-path)" --tasks fsli_probe ...',
        needs_arguments=False,
    ),
}

LIBRARY_HELP = {
    "output_dir": ("DIR", "Where the models and their figures go."),
    "num_train_epochs": ("N", "Passes over the training rows."),
    "learning_rate": ("X", "By default one that suits the model."),
    "per_device_train_batch_size": ("N", "Rows in a batch."),
    "tasks": ("TASK ...", "Names such as fsli_hans, or your own task's YAML."),
    "model": ("BACKEND", "The lm-eval backend, such as hf, vllm or local-chat-completions."),
    "model_args": ("KEY=VALUE ...", "The backend's arguments, as in pretrained=google/flan-t5-base."),
    "num_fewshot": ("N", "How many demonstrations to show."),
    "limit": ("N", "Score only so many documents of each task."),
    "apply_chat_template": ("", "Send the prompt as a conversation."),
    "output_path": ("DIR", "Where lm-eval writes its results."),
}
"""The value and the help of each shown flag that is another library's, whose own words change with its version."""
