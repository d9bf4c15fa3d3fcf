"""The FSLI prompts (Sun et al. 2024) as lm-eval tasks, and as a classifier. `msft tasks-path` prints this folder."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lm_eval_tasks.classifier import PromptedClassifier

__all__ = ["PromptedClassifier"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from lm_eval_tasks import classifier  # Needs lm-eval, which `msft tasks-path` does not.

    return getattr(classifier, name)
