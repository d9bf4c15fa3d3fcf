"""Whether texts are in another language than the built-in lists."""

from collections import Counter
from collections.abc import Iterable

from msft_trainer.text.english import FUNCTION_WORDS
from msft_trainer.text.phrases import words_of

_COMMON_ELSEWHERE = (
    "de que em um uma para com os por muito foi meu eu ele ela el la los las y en un una es muy pero le les des et est "
    "une pas je du il di che della sono der das und ist nicht ein ich mit het een niet ik och att jag og ikke er ja ei "
    "nie jest si na ve bir bu yang dan ini tidak saya ya wa kwa ang ng mga sa hai nahi ka ki"
)
_OTHER_WORDS = frozenset(_COMMON_ELSEWHERE.split())
"""The commonest words of other languages whose letters alone do not give them away. The list is model-written."""
_LEAST_SHARE = 0.02


def is_other_than_english(texts: Iterable[str]) -> bool:
    """It takes signs of another language, since English titles and keywords have few function words either."""
    counts = Counter(word for text in texts for word in words_of(text))
    english = sum(count for word, count in counts.items() if len(word) > 2 and word in FUNCTION_WORDS)
    other = sum(count for word, count in counts.items() if word in _OTHER_WORDS or not word.isascii())
    return other > max(english, _LEAST_SHARE * counts.total())
