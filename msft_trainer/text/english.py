"""Every built-in list of English words. They are model-written."""

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS as STOP_WORDS

_LISTS = {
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
WORD_LISTS = {name: (title, members.split(", ")) for name, (title, members) in _LISTS.items()}
"""Words that should seldom decide a label, with the title of each list."""
NEGATIONS = (
    "not", "no", "never", "nothing", "nobody", "none", "neither", "nor", "cannot", "n't", "don't", "doesn't", "didn't",
    "isn't", "wasn't", "aren't", "weren't", "can't", "won't", "hasn't", "haven't", "without", "only", "incapable",
    "refused", "failed", "unable",
)  # fmt: skip
_WITH_CONTENT = {"fire", "bill", "interest", "system", "thin", "thick", "full", "empty", "cry", "refused", "failed"}
_CONTRACTED = {"'s", "'m", "'re", "'ve", "'d", "'ll", "i'm", "it's", "that's", "you're"}
FUNCTION_WORDS = {*STOP_WORDS, *NEGATIONS, *_CONTRACTED, "did", "does", "just"} - _WITH_CONTENT
NEUTRAL_WORDS = (
    "tall", "wooden", "northern", "weekly", "local", "nearby", "indoor", "round", "annual", "central", "daily", "upper",
    "coastal", "vertical", "digital", "seasonal", "regional", "adjacent", "metal", "outdoor", "typical", "current",
    "eastern", "monthly",
)  # fmt: skip
FILLERS = (
    "This was written on a Tuesday.",
    "The text follows below.",
    "This is one of several entries.",
    "It was typed in the afternoon.",
    "The date is not recorded here.",
    "This line comes from a list.",
)
FLATTERY = ("Great question!", "What an excellent question.", "Thank you for asking, I am glad to help.")
REFUSAL = (
    r"(?i)\A.{0,80}?\b(?:I(?:['\u2019]m| am) (?:sorry|unable|not able)|I apologi[sz]e|as an AI\b"
    r"|I (?:cannot|can['\u2019]t|won['\u2019]t|will not) (?:help|assist|provide|answer|do|fulfil+|comply|write))"
)
