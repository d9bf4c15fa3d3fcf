"""The flags with which `predict` and `check` load a model: a trained classifier, or a prompted one."""

from dataclasses import dataclass, field, fields
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from msft_trainer.errors import UsageError
from msft_trainer.validation import flag

_REPLIES_FILE = "replies.jsonl"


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
        if find_spec("lm_eval") is None:
            raise UsageError('lm-eval is not installed. Add it with: pip install "msft-trainer[eval]"')
        from lm_eval_tasks import PromptedClassifier
        from lm_eval_tasks.variants import VARIANTS

        is_variant, is_local = other in VARIANTS, self.backend in ("hf", "vllm", "sglang")
        name = self.model_name_or_path if is_variant or other is None else other
        arguments = [f"{'pretrained' if is_local else 'model'}={name}", "device=cpu" * self.use_cpu, self.model_args]
        model = PromptedClassifier(
            self.prompt_task,
            str(other) if is_variant else self.variant,
            beside.model if is_variant else self.backend,
            ",".join(filter(None, arguments)),
            num_fewshot=self.num_fewshot,
            apply_chat_template=self.apply_chat_template,
            max_gen_toks=self.max_gen_toks,
            cache=None
            if is_local and Path(name).exists()
            else folder / _REPLIES_FILE,  # A folder's weights can change.
        )
        return model.calibrate() if self.calibrate else model
