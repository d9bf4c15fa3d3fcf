import pytest
import yaml
from fsli.support import REPOSITORY, VARIANTS, ScriptedLM, answers_shown, evaluate, figures, manager
from lm_eval.tasks import TaskManager

from msft_trainer.errors import UsageError

SAMPLE = "recipes/fsli/own_task/reviews.yaml"


@pytest.fixture
def own_task(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(labels=("spam", "ham"), rows=40, **changes):
        lines = [f"message {n} {labels[n % len(labels)]},reply {n},{labels[n % len(labels)]}" for n in range(rows)]
        (tmp_path / "mail.csv").write_text("\n".join(["text,reply,label", *lines]))
        settings = {
            "task": "mail",
            "file": "mail.csv",
            "instruction": "Is it spam?",
            "favoured_label": "spam",
        } | changes
        (tmp_path / "mail.yaml").write_text(
            "class: !function lm_eval_tasks.user_task.UserTask\n" + yaml.safe_dump(settings)
        )
        return manager().load("mail.yaml")["tasks"]

    return write


def test_the_documented_sample_gets_all_six_variants(monkeypatch):
    monkeypatch.chdir(REPOSITORY)
    assert (REPOSITORY / SAMPLE).read_text() in (REPOSITORY / "docs/how-to/own-prompt-task.md").read_text()

    results = evaluate(ScriptedLM(), SAMPLE)

    for variant in VARIANTS:
        found = figures(results, f"reviews_{variant}")
        assert (found["sample_len"], found["acc"], found["decline"], found["auc"]) == (24, 0.5, 1, 0.5)


def test_include_path_finds_it_without_the_shipped_tasks(own_task, tmp_path):
    own_task(output_type="generate_until", variants=["manual", "symbolic"])
    loaded = TaskManager(include_path=str(tmp_path), include_defaults=False).load("mail")
    assert loaded["group_map"] == {"mail": ["mail_manual_gen", "mail_symbolic_gen"]}


def test_a_pair_with_the_files_own_labels(own_task):
    task = own_task(text_column_names=["text", "reply"], favoured_label="HAM")["mail_mixed_prompts"]
    doc = task.eval_docs[0]
    assert task.fewshot_context(doc, 0) == (
        "Is it spam? Answer A4 for ham and B6 for spam.\n"
        f"Sentence 1: message {doc['id']} ham\nSentence 2: reply {doc['id']}\nLabel:"
    )


@pytest.mark.parametrize(
    ("labels", "settings", "choices"),
    [
        (("spam", "ham"), {}, ["spam", "A4", "ham", "B6"]),
        (("1.0", "0.0"), {"favoured_label": 1}, ["Yes", "True", "A4", "7X", "No", "False", "B6", "9Y"]),
        (("0", "1"), {"favoured_label": 0}, ["No", "False", "A4", "7X", "Yes", "True", "B6", "9Y"]),
        (("yes", "no"), {"favoured_label": True}, ["Yes", "True", "A4", "7X", "No", "False", "B6", "9Y"]),
        (("5", "1"), {"favoured_label": 5, "answers": {1: "low", 5: "high"}}, ["high", "A4", "low", "B6"]),
    ],
)
def test_the_words_to_answer_with(own_task, labels, settings, choices):
    task = own_task(labels, **settings)["mail_mixed_labels"]
    doc = task.eval_docs[0]
    assert doc["texts"][0].endswith(labels[0])
    assert task.doc_to_choice(doc) == choices
    assert set(answers_shown(task.fewshot_context(doc, 8))) == set(choices)


def test_a_demonstration_file_leaves_every_row_to_be_evaluated(own_task, tmp_path):
    (tmp_path / "shown.csv").write_text("text,label\nshown a,spam\nshown b,Ham\nmessage 0 spam,spam\n")
    task = own_task(demonstration_file="shown.csv")["mail_minimal"]
    assert len(task.eval_docs) == 40
    examples = task.fewshot_context(task.eval_docs[0], 2).split("\n\n")[:2]
    assert sorted(examples) == ["Sentence: shown a\nLabel: spam", "Sentence: shown b\nLabel: ham"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"file": "post.csv"}, "post.csv does not exist.*working directory"),
        ({"favored_label": "spam"}, "unknown key favored_label.*favoured_label"),
        ({"instruction": None}, "lacks instruction"),
        ({"instruction": {"Question": "spam?"}}, "instruction must be text"),
        ({"favoured_label": "eggs"}, "labels are ham and spam"),
        ({"labels": ("spam", *"abcdefghijklmnopqrst"), "rows": 200}, "21 labels"),
        ({"labels": ("1", "5"), "favoured_label": 5}, "Write answers"),
        ({"answers": {"spam": True, "ham": False}}, "with the quotes"),
        ({"answers": {"spam": "junk", "ham": "Junk"}}, "its own word"),
        ({"variants": ["manuel"]}, "Choose from: manual"),
        ({"output_type": "generate"}, "multiple_choice or generate_until"),
        ({"rows": 6}, "3 distinct.*at least 4"),
    ],
)
def test_mistakes_name_their_cure(own_task, changes, message):
    with pytest.raises(UsageError, match=message):
        own_task(**changes)


def test_three_labels(own_task):
    tasks = own_task(("spam", "ham", "eggs"), rows=60)
    task = tasks["mail_mixed_prompts"]
    prompt, (*_, third) = task.fewshot_context(task.eval_docs[0], 6), task.labels.choices
    assert prompt.startswith(f"Is it spam? Answer A4 for spam, B6 for eggs and {third} for ham.\n")
    assert sorted(answers_shown(prompt)) == sorted(["A4", "B6", third] * 2)

    class NeverHam(ScriptedLM):
        def _words(self, prompt):
            return {"eggs" if prompt.endswith("eggs\nLabel:") else "spam"}

    own_task(("spam", "ham", "eggs"), rows=60, variants="manual")
    found = figures(evaluate(NeverHam(), "mail.yaml"), "mail_manual")
    assert [found[key] for key in ("acc", "acc_favoured", "acc_other", "decline")] == pytest.approx(
        [2 / 3, 1, 0.5, 0.5]
    )
