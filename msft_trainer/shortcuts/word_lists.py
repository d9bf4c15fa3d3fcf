"""Lists of words that should seldom decide a label. The built-in ones are English and model-written."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from msft_trainer.errors import UsageError
from msft_trainer.shortcuts.wording import Wording

MAX_MEMBERS = 500

_BUILT_IN = {
    "identity": (
        "Identity terms",
        "gay, lesbian, bisexual, transgender, trans, queer, homosexual, heterosexual, straight, nonbinary, lgbt, gays, "
        "Muslim, Muslims, Islam, Islamic, Christian, Christians, Catholic, Catholics, Jewish, Jews, Hindu, Buddhist, "
        "Sikh, atheist, black, blacks, white, whites, African, Asian, Hispanic, Latino, Arab, Mexican, Chinese, "
        "indigenous, immigrant, immigrants, woman, women, female, man, men, male, feminist, blind, deaf, disabled, "
        "autistic, elderly",
    ),
    "countries": (
        "Countries",
        "Afghanistan, Argentina, Australia, Bangladesh, Brazil, Canada, China, Colombia, Cuba, Denmark, Egypt, "
        "Ethiopia, France, Germany, Greece, Haiti, India, Indonesia, Iran, Iraq, Ireland, Israel, Italy, Japan, Kenya, "
        "Libya, Mexico, Morocco, New Zealand, Nigeria, North Korea, Norway, Pakistan, Palestine, Peru, Poland, Russia, "
        "Saudi Arabia, Somalia, South Africa, Spain, Sweden, Switzerland, Syria, Thailand, Ukraine, United Kingdom, "
        "United States, Venezuela, Vietnam, Yemen",
    ),
    "names": (
        "First names",
        "Aaliyah, Ahmed, Aisha, Alejandro, Amanda, Ananya, Andrew, Anna, Carlos, Chidi, Darnell, David, DeShawn, "
        "Emily, Fatima, Greg, Hannah, Hiroshi, Ivan, Jamal, James, Jennifer, Jose, Keisha, Lakisha, Maria, Matthew, "
        "Mei, Mohammed, Moshe, Olga, Omar, Priya, Rahul, Sarah, Sofia, Tyrone, Wei, Yuki, Zainab",
    ),
}
WORD_LISTS = tuple(_BUILT_IN)
NEGATIONS = (
    "not", "no", "never", "nothing", "nobody", "none", "neither", "nor", "cannot", "n't", "don't", "doesn't", "didn't",
    "isn't", "wasn't", "aren't", "weren't", "can't", "won't", "hasn't", "haven't", "without", "only", "incapable",
    "refused", "failed", "unable",
)  # fmt: skip
_WITH_CONTENT = {"fire", "bill", "interest", "system", "thin", "thick", "full", "empty", "cry", "refused", "failed"}
_CONTRACTED = {"'s", "'m", "'re", "'ve", "'d", "'ll", "i'm", "it's", "that's", "you're"}
FUNCTION_WORDS = {*ENGLISH_STOP_WORDS, *NEGATIONS, *_CONTRACTED, "did", "does", "just"} - _WITH_CONTENT


def word_list(name: str | PathLike[str]) -> Wording:
    """A built-in list by its name, or a UTF-8 file with one word or phrase on each line."""
    if name in _BUILT_IN:
        title, members = _BUILT_IN[str(name)]
        return Wording(title=title, phrases=members.split(", "), place="anywhere")
    path = Path(name).expanduser()
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeDecodeError) as error:
        raise UsageError(
            f"Cannot read the word list {str(name)!r} ({error}). Give one of {', '.join(WORD_LISTS)}, or a UTF-8 file "
            "with one word or phrase on each line."
        ) from error
    phrases = list(dict.fromkeys(filter(None, map(str.strip, lines))))
    if not 0 < len(phrases) <= MAX_MEMBERS:
        raise UsageError(f"{path} lists {len(phrases):,} words. Give it from 1 to {MAX_MEMBERS}, one on each line.")
    if odd := next((phrase for phrase in phrases if phrase.count(",") > 1 or "\t" in phrase or "\0" in phrase), None):
        raise UsageError(f"{path} has the line {odd!r:.80}. Save it as UTF-8, with one word or phrase on each line.")
    return Wording(title=f"The words of {path.name}", phrases=phrases)


def with_word_lists(
    phrases: str | Sequence[str] | None, lists: str | PathLike[str] | Sequence[Any] | None
) -> list[str]:
    names = [lists] if isinstance(lists, str | PathLike) else lists or []
    own = [phrases] if isinstance(phrases, str) else [] if phrases is None else list(phrases)
    return [*own, *(word for name in names for word in word_list(name).phrases if word not in own)]
