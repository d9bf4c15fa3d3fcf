"""Reads a model, its config and its tokenizer, and says plainly what is wrong with one that cannot be read."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from json import JSONDecodeError
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer
from transformers.utils import cached_file
from transformers.utils import logging as transformers_logging

from msft_trainer.errors import UsageError
from msft_trainer.targets import Binary, MultiLabel, Regression, SingleLabel, Target

COLUMNS_KEY = "msft_columns"
"""Where `msft train` notes, in the model's config, how it read its file."""
BORROWED_KEY = "msft_borrowed"
"""Marks the config of an adapter that came without one, so that nothing in it describes the head."""

_TOKENIZER_FILES = ("tokenizer.json", "tokenizer_config.json", "vocab.txt", "vocab.json")


def load_tokenizer(name_or_path: str, fallback: str | None = None) -> Any:
    """Returns a model's tokenizer, or else that of `fallback`, which is the base model of an adapter."""
    # Given a folder without a tokenizer, transformers makes an empty one.
    if (fallback or Path(name_or_path).is_dir()) and not _has_tokenizer(name_or_path):
        if fallback:
            return load_tokenizer(fallback)
        raise UsageError(f"{name_or_path} holds no tokenizer. Save it there with tokenizer.save_pretrained(...).")
    with explaining_faults("tokenizer", name_or_path, Exception):  # The tokenizers library raises nothing narrower.
        return AutoTokenizer.from_pretrained(name_or_path)


def _has_tokenizer(name_or_path: str) -> bool:
    for file in _TOKENIZER_FILES:
        with suppress(OSError):
            if cached_file(name_or_path, file) is not None:
                return True
    return False


def load_quietly(
    name_or_path: str, kind: Any = AutoModelForSequenceClassification, **options: Any
) -> tuple[Any, set[str]]:
    """Returns the model, and the names of the weights that its files lacked. transformers does not log those."""
    verbosity = transformers_logging.get_verbosity()
    transformers_logging.set_verbosity_error()
    try:
        with explaining_faults("weights", name_or_path):
            model, report = kind.from_pretrained(name_or_path, output_loading_info=True, **options)
    except ImportError as error:
        raise UsageError(f"{name_or_path} needs a package that is not installed. {str(error).strip()}") from error
    finally:
        transformers_logging.set_verbosity(verbosity)
    return model, set(report["missing_keys"])


def load_config(name_or_path: str, **options: Any) -> Any:
    try:
        return AutoConfig.from_pretrained(name_or_path, **options)
    except (OSError, ValueError) as error:
        raise UsageError(
            f"Cannot load the model {name_or_path!r}: {str(error).splitlines()[0]} "
            "Give --model_name_or_path a Hub model's name, or a folder that holds a saved model."
        ) from error


def model_identity(name_or_path: str) -> Any:
    """Returns what changes when a model does: its commit on the Hub, or the sizes and times of its files."""
    if not Path(name_or_path).is_dir():
        return hub_revision(name_or_path)
    files = sorted(path for path in Path(name_or_path).iterdir() if path.is_file())
    return [[path.name, path.stat().st_size, path.stat().st_mtime_ns] for path in files]


def hub_revision(name: str) -> str:
    """Returns the commit of a Hub model that loading it by name gives. The cache names its folders after commits."""
    return Path(cached_file(name, "config.json")).parent.name


def has_head(config: Any) -> bool:
    return any(name.endswith("ForSequenceClassification") for name in config.architectures or [])


def configured_target(config: Any, problem_type: str | None = None) -> Target:
    """Returns the target as a transformers pipeline reads it: one logit is log-odds, unless it is a regression."""
    problem_type = problem_type or config.problem_type
    names = [str(config.id2label[number]) for number in range(config.num_labels)]
    if problem_type == Regression.kind:
        if len(names) > 1:
            raise UsageError(f"{config.name_or_path} is a regression on {len(names)} outputs. Give a model with one.")
        return Regression(names)
    if len(names) > 1:
        return MultiLabel(names) if problem_type == MultiLabel.kind else SingleLabel(names)
    unnamed = ["0", "1"] if names == ["LABEL_0"] else [f"not {names[0]}", names[0]]
    return Binary(getattr(config, COLUMNS_KEY, {}).get("classes", unnamed))


@contextmanager
def explaining_faults(part: str, name_or_path: str, errors: type[Exception] = SafetensorError) -> Iterator[None]:
    try:
        yield
    except (OSError, JSONDecodeError, errors) as error:
        # transformers words a broken connection as a wrong name, and keeps the real fault as the cause.
        raise UsageError(
            f"Cannot read the {part} of {name_or_path!r} ({error.__cause__ or error}). If a download was cut short, "
            "run this again; if a file is damaged, fetch or save the model anew."
        ) from error
