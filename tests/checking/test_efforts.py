from checking.support import CUED, rule

from msft_trainer.checking.checker import Checker
from msft_trainer.checking.search import MODEST, QUICK
from msft_trainer.data.table import ReadOptions, as_table
from msft_trainer.models.function import Function
from msft_trainer.shortcuts import Wording
from msft_trainer.tasks import Rows


def test_a_quick_check_of_a_later_suspect_saves_predictions_and_leaves_the_first_result_alone():
    def checked(*efforts):
        suspects = [Wording(phrases=[word]) for word in ("honestly", "tall")]
        table = as_table(CUED, ReadOptions(), source="rows")
        checker = Checker(Rows(table), [Function(rule("honestly"), None)], suspects, 0.05, 0)
        return checker.results(efforts)[0], checker.model.predictions

    (result, predictions), (same, fewer) = checked(), checked(MODEST, QUICK)
    assert result == same
    assert fewer < predictions
