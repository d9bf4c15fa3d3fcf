"""Turns a document and its demonstrations into text or chat messages."""

from collections.abc import Sequence
from dataclasses import dataclass

from lm_eval_tasks.documents import Document
from lm_eval_tasks.label_sets import LabelSets, Words
from lm_eval_tasks.variants import Variant

BETWEEN_EXAMPLES = "\n\n"


def write_instruction(variant: Variant, question: str, labels: LabelSets, meaning: Words, constraint: str) -> str:
    first = [words[0] for words in labels.by_label]
    if variant.explains_symbols:
        first = [f"{symbol} for {word.lower()}" for symbol, word in zip(first, meaning, strict=True)]
    answers = f"Answer {', '.join(first[:-1])} {'and' if variant.explains_symbols else 'or'} {first[-1]}."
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
