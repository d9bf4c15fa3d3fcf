import inspect
from collections.abc import Callable
from typing import Any

from peft import PeftConfig
from transformers import Trainer, TrainingArguments

import msft_trainer.auto  # noqa: F401  It registers itself.
from msft_trainer.methods import MethodChoice, StretchConfig
from msft_trainer.plan import PlanConfig
from msft_trainer.training.mixin import MitigationMixin
from msft_trainer.validation import check_instance


class MitigationTrainer(MitigationMixin, Trainer):
    """A `Trainer` that trains a sequence classifier past a shortcut.

    ```python
    trainer = MitigationTrainer(model, args, train_dataset=dataset, processing_class=tokenizer, method="prior")
    trainer.train()
    print(trainer.plan)
    trainer.save_model()  # a stock model
    ```

    It takes everything that `Trainer` takes, in the same positions.

    Args:
        model: A transformers model for sequence classification.
        args: Its `TrainingArguments`.
        data_collator: As for `Trainer`.
        train_dataset: The tokenized rows with their labels. It must have a length, so it cannot stream.
        eval_dataset: As for `Trainer`. The methods that refit the head take their held-out rows from it, if it is large
            enough.
        processing_class: The tokenizer. The methods that edit texts need it.
        model_init: As for `Trainer`.
        *trainer_args: Further arguments of `Trainer`, by position.
        method: A method's name or config, or a list of them to combine.
        plan: How the rows are grouped. By default, k-means on their word embeddings.
        peft_config: Wraps the model in this adapter, and trains and saves its whole head.
        group_metrics: Adds `worst_group_accuracy` and `group_balanced_accuracy` to what `evaluate()` returns. Naming
            either as `metric_for_best_model` does so too.
        **trainer_kwargs: Further arguments of `Trainer`, by name.

    Attributes:
        plan: The `Plan` of the latest `train()`, or `None` before it.
    """

    def __init__(
        self,
        model: Any = None,
        args: TrainingArguments | None = None,
        data_collator: Any = None,
        train_dataset: Any = None,
        eval_dataset: Any = None,
        processing_class: Any = None,
        model_init: Callable[..., Any] | None = None,
        *trainer_args: Any,
        method: MethodChoice,
        plan: PlanConfig | None = None,
        peft_config: PeftConfig | None = None,
        group_metrics: bool = False,
        **trainer_kwargs: Any,
    ) -> None:
        # By name, because the next class may be the user's own, with other positions or none.
        values = (model, args, data_collator, train_dataset, eval_dataset, processing_class, model_init, *trainer_args)
        given = inspect.signature(Trainer).bind(*values).arguments
        super().__init__(
            method=method,
            plan=plan,
            peft_config=peft_config,
            group_metrics=group_metrics,
            **{name: value for name, value in given.items() if value is not None},
            **trainer_kwargs,
        )


class StretchTrainer(MitigationTrainer):
    """A `Trainer` that stretches the embeddings of each cluster's excess rows about the semantic centroid (MSFT).

    ```python
    trainer = StretchTrainer(model, args, train_dataset=dataset, processing_class=tokenizer,
                             stretch=StretchConfig(alpha=2.0))
    trainer.train()
    print(trainer.plan)
    ```

    It is a `MitigationTrainer` that always stretches. Any `method` acts as well.

    Args:
        *trainer_args: The arguments of `Trainer`, in its order.
        stretch: How far to stretch, and at which layer. By default `StretchConfig()`.
        plan: How the rows are grouped, and which of them are excess.
        peft_config: Wraps the model in this adapter, and trains and saves its whole head.
        method: Further methods to combine with the stretch: a name, a config, or a list of them.
        **trainer_kwargs: The arguments of `MitigationTrainer`, such as `train_dataset` and `processing_class`.

    Attributes:
        plan: The `Plan` of the latest `train()`, or `None` before it.
    """

    def __init__(
        self,
        *trainer_args: Any,
        stretch: StretchConfig | None = None,
        plan: PlanConfig | None = None,
        peft_config: PeftConfig | None = None,
        method: MethodChoice = (),
        **trainer_kwargs: Any,
    ) -> None:
        check_instance("stretch", stretch, StretchConfig)
        methods = [stretch or StretchConfig(), *(method if isinstance(method, list | tuple) else [method])]
        super().__init__(*trainer_args, method=methods, plan=plan, peft_config=peft_config, **trainer_kwargs)
