"""Every method, set so that it acts on a tiny run."""

import tiny

from msft_trainer import (
    AdaptConfig,
    AfrConfig,
    DfrConfig,
    DroConfig,
    EditConfig,
    EraseConfig,
    JttConfig,
    LlrConfig,
    NflCoConfig,
    NflCpConfig,
    PlanConfig,
    PoeConfig,
    RestyleConfig,
    ScatterConfig,
    SelfConfig,
    StretchConfig,
    SwapConfig,
    VaryConfig,
)


def reversed_words(text):
    return " ".join(text.split()[::-1])


BY_STYLE = PlanConfig(groups="style")
EVERY_METHOD = {
    "none": "none",
    "stretch": StretchConfig(alpha=2.0),
    "drop": "drop",
    "prior": "prior",
    "erase": EraseConfig(shortcuts=["honestly"]),
    "swap": SwapConfig(shortcuts=["smell"]),
    "scatter": ScatterConfig(shortcuts=["honestly", "beer"]),
    "vary": VaryConfig(shortcuts=["honestly"]),
    "restyle": RestyleConfig(),
    "edit": EditConfig(function=reversed_words),
    "poe": PoeConfig(shortcuts=tiny.STYLES[0]),
    "adapt": AdaptConfig(dataset=tiny.dataset(8, seed=9, disagreeing_every=1), share=0.5),
    "dro": DroConfig(step_size=1.0),
    "dfr": DfrConfig(num_fits=2, c=10.0),
    "llr": LlrConfig(steps=5),
    "self": SelfConfig(steps=5, num_rows=4),
    "nfl_co": NflCoConfig(strength=10.0),
    "nfl_cp": NflCpConfig(strength=2.0),
    "reweight": "reweight",
    "jtt": JttConfig(first_epochs=0.25, repeats=2),
    "afr": AfrConfig(steps=5),
}
