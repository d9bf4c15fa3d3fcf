"""The flags with which `predict` and `check` load a model: a trained classifier, or a prompted one.

`--help` reads this module, so it imports a model's class only when it loads the model.
"""

from dataclasses import dataclass, field, fields
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from msft_trainer.errors import UsageError
from msft_trainer.validation import flag

_REPLIES_FILE = "replies.jsonl"
_LOCAL_BACKENDS = ("hf", "vllm", "sglang")


@dataclass
class PromptArguments:
    prompt_task: str | None = flag("Your own task's YAML. The model is then a language model, and is prompted.")
    variant: str = flag("The prompt variant, such as manual or mixed_labels.", "manual")
    backend: str = flag("The lm-eval backend, such as hf, vllm or local-chat-completions.", "hf")
    model_args: str = flag("More arguments of the backend, as in base_url=...,num_concurrent=4.", "")
    num_fewshot: int | None = flag("How many demonstrations to show. By default 4.")
    apply_chat_template: bool = flag("Send the prompt as a conversation.", False)
    max_gen_toks: int | None = flag("The longest reply. A model that reasons first needs more than the usual 64.")
    calibrate: bool = flag("Remove the prompt's own leaning to a label.", False)


@dataclass
class ModelFlags(PromptArguments):
    model_name_or_path: str = field(
        kw_only=True, metadata={"help": "A classifier or LoRA adapter: a folder or a Hub name."}
    )
    max_seq_length: int | None = flag("By default the length that the model trained with.")
    bf16: bool = flag("Compute in bf16, and only close calls in full precision.", False)
    use_cpu: bool = flag("Stay on the CPU even if there is a GPU.", False)

    def __post_init__(self) -> None:
        given = [each.name for each in fields(PromptArguments) if getattr(self, each.name) != each.default]
        if given and self.prompt_task is None:
            raise UsageError(f"--{given[0]} is for a prompted model. Give its task with --prompt_task.")
        if self.prompt_task and (self.max_seq_length or self.bf16):
            raise UsageError("For a prompted model, set max_length and dtype in --model_args.")

    @property
    def title(self) -> str:
        """The model's name in a report."""
        if self.prompt_task:
            return f"{self.model_name_or_path} ({self.variant})"
        return self.model_name_or_path

    def load_reward_model(self, name: str) -> Any:
        from msft_trainer.models.reward import RewardModel

        if self.prompt_task or self.bf16:
            raise UsageError(
                "Preference pairs take a reward model, without --prompt_task or --bf16. To check a language model as "
                "a judge, pass judge(prompt, first, second) to msft_trainer.check."
            )
        return RewardModel(name, max_seq_length=self.max_seq_length, use_cpu=self.use_cpu)

    def load(self, folder: Path, other: str | None = None, beside: Any = None) -> Any:
        """`other` names a second model. For a prompted one, it may instead be a variant of the model `beside` it."""
        if self.prompt_task is None:
            from msft_trainer.models.classifier import Classifier

            name = other or self.model_name_or_path
            return Classifier(name, max_seq_length=self.max_seq_length, bf16=self.bf16, use_cpu=self.use_cpu)
        return self._load_prompted(self.prompt_task, folder, other, beside)

    def _load_prompted(self, task: str, folder: Path, other: str | None, beside: Any) -> Any:
        check_lm_eval_is_installed()
        from lm_eval_tasks import PromptedClassifier
        from lm_eval_tasks.variants import VARIANTS

        name, variant, backend = self.model_name_or_path, self.variant, self.backend
        if other in VARIANTS:
            variant, backend = str(other), beside.model
        elif other is not None:
            name = other

        is_local = self.backend in _LOCAL_BACKENDS
        arguments = [f"pretrained={name}" if is_local else f"model={name}"]
        if self.use_cpu:
            arguments.append("device=cpu")
        if self.model_args:
            arguments.append(self.model_args)
        weights_can_change = is_local and Path(name).exists()

        model = PromptedClassifier(
            task,
            variant,
            backend,
            ",".join(arguments),
            num_fewshot=self.num_fewshot,
            apply_chat_template=self.apply_chat_template,
            max_gen_toks=self.max_gen_toks,
            cache=None if weights_can_change else folder / _REPLIES_FILE,
        )
        if self.calibrate:
            return model.calibrate()
        return model


def check_lm_eval_is_installed() -> None:
    if find_spec("lm_eval") is None:
        raise UsageError('lm-eval is not installed. Add it with: pip install "msft-trainer[eval]"')
