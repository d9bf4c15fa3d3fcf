"""Turns a document and its demonstrations into text or chat messages."""

from collections.abc import Sequence
from dataclasses import dataclass

from lm_eval_tasks.documents import Document
from lm_eval_tasks.label_sets import LabelPair, LabelSets
from lm_eval_tasks.variants import Variant

BETWEEN_EXAMPLES = "\n\n"


def write_instruction(variant: Variant, question: str, labels: LabelSets, meaning: LabelPair, constraint: str) -> str:
    favoured, other = labels.favoured[0], labels.other[0]
    if variant.explains_symbols:
        answers = f"Answer {favoured} for {meaning.favoured.lower()} and {other} for {meaning.other.lower()}."
    else:
        answers = f"Answer {favoured} or {other}."
    return " ".join(filter(None, (question, answers, constraint)))


def show(document: Document) -> str:
    texts = document["texts"]
    names = ["Sentence"] if len(texts) == 1 else ["Sentence 1", "Sentence 2"]
    return "".join(f"{name}: {text}\n" for name, text in zip(names, texts, strict=True)) + "Label:"


@dataclass(frozen=True)
class Prompt:
    """The demonstrations' questions followed by the query's, and an answer for each but the last."""

    questions: Sequence[str]
    answers: Sequence[str]

    @classmethod
    def of(cls, variant: Variant, instruction: str, examples: Sequence[Document], answers: Sequence[str]) -> "Prompt":
        instructed = {"every": len(examples), "first": 1, "none": 0}[variant.instruction_on]
        questions = [
            f"{instruction}\n{show(example)}" if position < instructed else show(example)
            for position, example in enumerate(examples)
        ]
        return cls(questions, answers)

    def as_text(self, system_instruction: str | None = None) -> str:
        answered = [f"{question} {answer}" for question, answer in self._demonstrations()]
        return BETWEEN_EXAMPLES.join(filter(None, (system_instruction, *answered, self.questions[-1])))

    def as_messages(self, system_instruction: str | None, multiturn: bool) -> list[dict[str, str]]:
        turns = [("system", system_instruction)] if system_instruction else []
        if multiturn:
            for question, answer in self._demonstrations():
                turns += [("user", question), ("assistant", answer)]
        turns.append(("user", self.questions[-1] if multiturn else self.as_text()))
        return [{"role": role, "content": content} for role, content in turns]

    def _demonstrations(self) -> list[tuple[str, str]]:
        return list(zip(self.questions[:-1], self.answers, strict=True))
