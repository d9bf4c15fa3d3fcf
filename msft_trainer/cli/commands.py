"""The commands: the dataclasses whose fields are their flags, and what the short help of each shows."""

from dataclasses import dataclass

from msft_trainer.cli.arguments import (
    AuditArguments,
    CheckArguments,
    DemoArguments,
    InjectArguments,
    PredictArguments,
    UsualEvalArguments,
    UsualTrainingArguments,
)
from msft_trainer.cli.model_flags import ModelFlags
from msft_trainer.comparing.arguments import SweepArguments
from msft_trainer.data.options import ProductionOptions, ReadOptions, TargetOptions
from msft_trainer.data.planting_options import CueOptions, InjectOptions
from msft_trainer.fixing.arguments import FixArguments
from msft_trainer.runs.arguments import DataArguments, MethodArguments, ModelArguments

RUN_ARGUMENTS = (UsualTrainingArguments, ModelArguments, DataArguments, MethodArguments)
_FORMATS = "CSV, TSV, JSON Lines, Parquet or xlsx, or a folder or a quoted glob of such files."


@dataclass(frozen=True, kw_only=True)
class Command:
    summary: str
    """Its line in the list of commands."""
    description: str
    example: str
    arguments: tuple[type, ...] = ()
    """Each field of these dataclasses is a flag."""
    shown: str = ""
    """The flags that `--help` shows, in order. `--help_all` shows every one."""
    file_flag: str = ""
    """The flag whose value may also be given first, without its name."""
    file_help: str = f"Rows with a text and a label: {_FORMATS}"
    trains: bool = False
    """Whether it also takes the fields of `RUN_ARGUMENTS` and of `TrainingArguments`."""
    takes_config: bool = False
    parses_its_own_flags: bool = False
    needs_arguments: bool = True


_COLUMNS = "text_column_names label_column_name"
_TRAINING = "model_name_or_path num_train_epochs learning_rate per_device_train_batch_size max_seq_length use_peft"
_SCORED_DATA = f"train_file test_file anti_test_file dataset_name {_COLUMNS}"

COMMANDS = {
    "fix": Command(
        summary="find a file's shortcuts, train past them, and check that it worked",
        description="Find a file's shortcuts, train past them, and check that it worked. The model and the report go "
        "to fixed/, or to --output_dir. Run it again to resume.",
        example="""\
msft fix train.csv --production_file logs.csv --trained_model my-model
# Label the rows in fixed/to_label.csv, and then run the same command again.""",
        arguments=(FixArguments,),
        shown="file production_file trained_model rows_to_label metric min_recall min_precision new_labels output_dir "
        f"test_file {_COLUMNS} shortcuts leave {_TRAINING} config",
        file_flag="train_file",
        trains=True,
        takes_config=True,
    ),
    "demo": Command(
        summary="see fix at work on generated reviews with a planted shortcut",
        description="Show on generated reviews how msft fix finds a shortcut, trains past it and proves the gain.",
        example="msft demo",
        arguments=(DemoArguments,),
        shown="output_dir model_name_or_path seed",
        needs_arguments=False,
    ),
    "audit": Command(
        summary="rank and name the shortcuts that a labelled file may hold",
        description="Rank and name the shortcuts that a labelled file may hold.",
        example="msft audit reviews.csv --production_file logs.csv",
        arguments=(AuditArguments, ProductionOptions),
        shown=f"file production_file model_name_or_path output_dir max_findings encoder dataset_name {_COLUMNS} "
        "label_column_names do_regression encoding",
        file_flag="train_file",
    ),
    "check": Command(
        summary="test whether a classifier or a reward model leans on a shortcut",
        description="Test whether a model leans on a shortcut. With no cue named, it tries the usual ones.",
        example="""\
msft check comments.csv --model_name_or_path my-model
msft check comments.csv --model_name_or_path my-model --word_lists identity""",
        arguments=(CheckArguments, ModelFlags, TargetOptions),
        shown="file model_name_or_path shortcuts word_lists patterns shortcuts_file findings against fail_if_leans "
        f"min_effect max_predictions output_dir prompt_task {_COLUMNS}",
        file_flag="test_file",
        file_help=f"The rows to edit, with or without labels: {_FORMATS}",
    ),
    "train": Command(
        summary="train one classifier or reward model with --method",
        description="Train one classifier or reward model, and score it.",
        example="""\
msft train --train_file train.csv --test_file test.csv --method auto \\
    --output_dir model""",
        shown=f"{_SCORED_DATA} production_file output_dir method method_options alpha shortcuts shortcuts_file "
        f"{_TRAINING} config",
        trains=True,
        takes_config=True,
    ),
    "compare": Command(
        summary="train methods x seeds on one data set, and report which worked",
        description="Train methods x seeds on one data set, and report which worked. Run it again to resume.",
        example="""\
msft compare --train_file train.csv --test_file test.csv \\
    --anti_test_file anti.csv --methods stretch prior --output_dir runs""",
        arguments=(SweepArguments,),
        shown=f"{_SCORED_DATA} output_dir methods seeds alphas jobs shortcuts shortcuts_file {_TRAINING} config",
        trains=True,
        takes_config=True,
    ),
    "predict": Command(
        summary="label a file with a classifier, and score it if it has labels",
        description="Label a file, and score it if it has labels.",
        example="msft predict new.csv --model_name_or_path fixed/model --output_dir labelled",
        arguments=(PredictArguments, ModelFlags, TargetOptions),
        shown=f"file model_name_or_path output_dir output_format prompt_task max_seq_length bf16 use_cpu {_COLUMNS} "
        "encoding",
        file_flag="test_file",
        file_help=f"The rows to label: {_FORMATS}",
    ),
    "inject": Command(
        summary="plant a shortcut in clean data",
        description="Plant a shortcut in clean data.",
        example="msft inject reviews.csv --kind family --strength 0.8 --output_dir planted",
        arguments=(InjectArguments, CueOptions, InjectOptions, ReadOptions),
        shown=f"file output_dir kind shortcuts strength test_strength test_file test_size {_COLUMNS} seed config",
        file_flag="train_file",
        takes_config=True,
    ),
    "eval": Command(
        summary="run lm_eval with the fsli_* tasks and the prefix cache",
        description="Run lm_eval with the fsli_* tasks and the prefix cache. It takes lm-eval's flags.",
        example="""\
msft eval --model_args pretrained=google/flan-t5-base --tasks fsli_probe
msft eval ls tags   # lists the tasks""",
        arguments=(UsualEvalArguments,),
        shown="tasks model model_args num_fewshot limit apply_chat_template output_path",
        parses_its_own_flags=True,
    ),
    "tasks-path": Command(
        summary="print the folder for lm_eval --include_path",
        description="Print the folder of the fsli_* tasks, for lm_eval --include_path.",
        example='lm_eval --include_path "$(msft tasks-path)" --tasks fsli_probe ...',
        needs_arguments=False,
    ),
}
