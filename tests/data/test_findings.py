import json

import pytest

from msft_trainer.data.findings import declared_shortcuts
from msft_trainer.errors import UsageError

AUDIT = {"format_version": 1, "findings": [{"shortcuts": ["a", "b c"]}, {"shortcuts": []}, {"shortcuts": ["a", "d"]}]}


def declared(tmp_path, content, findings):
    (tmp_path / "audit.json").write_text(json.dumps(content))
    return declared_shortcuts(tmp_path / "audit.json", findings)


def test_the_chosen_findings_give_each_phrase_once(tmp_path):
    assert declared(tmp_path, AUDIT, [1, 3]) == ["a", "b c", "d"]
    assert declared(tmp_path, AUDIT, [2]) == []
    assert declared(tmp_path, {**AUDIT, "findings": AUDIT["findings"][:1]}, None) == ["a", "b c"]


@pytest.mark.parametrize(
    ("content", "findings", "message"),
    [
        (AUDIT, None, "has 3 findings. Choose"),
        (AUDIT, [0], "no finding 0"),
        (AUDIT, [4], "from 1 to 3"),
        ({**AUDIT, "findings": []}, [1], "has no findings"),
        ({"format_version": 2}, [1], "format version 2"),
        ({**AUDIT, "findings": [{"shortcuts": "ab"}]}, [1], "list of phrases"),
        (["a"], [1], "not an audit.json"),
    ],
)
def test_a_wrong_file_or_number_is_refused(tmp_path, content, findings, message):
    with pytest.raises(UsageError, match=message):
        declared(tmp_path, content, findings)
