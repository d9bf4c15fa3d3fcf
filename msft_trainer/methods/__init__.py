"""The training methods: one file each, registered here."""

from msft_trainer.methods.adapt import Adapt, AdaptConfig
from msft_trainer.methods.afr import Afr, AfrConfig
from msft_trainer.methods.base import Method
from msft_trainer.methods.dfr import Dfr, DfrConfig
from msft_trainer.methods.dro import Dro, DroConfig
from msft_trainer.methods.drop import Drop
from msft_trainer.methods.edit import Edit, EditConfig
from msft_trainer.methods.erase import Erase, EraseConfig
from msft_trainer.methods.jtt import Jtt, JttConfig
from msft_trainer.methods.llr import Llr, LlrConfig
from msft_trainer.methods.nfl_co import NflCo, NflCoConfig
from msft_trainer.methods.nfl_cp import NflCp, NflCpConfig
from msft_trainer.methods.none import Plain
from msft_trainer.methods.poe import Poe, PoeConfig
from msft_trainer.methods.prior import Prior, PriorConfig
from msft_trainer.methods.registry import METHODS, MethodChoice, build_methods, method_class, register_method
from msft_trainer.methods.restyle import Restyle, RestyleConfig
from msft_trainer.methods.reweight import Reweight
from msft_trainer.methods.scatter import Scatter, ScatterConfig
from msft_trainer.methods.self_tuning import SelfConfig, SelfTuning
from msft_trainer.methods.stretch import Stretch, StretchConfig
from msft_trainer.methods.swap import Swap, SwapConfig
from msft_trainer.methods.vary import Vary, VaryConfig

__all__ = [
    "METHODS",
    "AdaptConfig",
    "AfrConfig",
    "DfrConfig",
    "DroConfig",
    "EditConfig",
    "EraseConfig",
    "JttConfig",
    "LlrConfig",
    "Method",
    "MethodChoice",
    "NflCoConfig",
    "NflCpConfig",
    "PoeConfig",
    "PriorConfig",
    "RestyleConfig",
    "ScatterConfig",
    "SelfConfig",
    "StretchConfig",
    "SwapConfig",
    "VaryConfig",
    "build_methods",
    "method_class",
    "register_method",
]

_CURES = (Plain, Stretch, Drop, Prior, Erase, Swap, Scatter, Vary, Restyle, Edit, Poe, Adapt)
for _method in (*_CURES, Dro, Dfr, Llr, SelfTuning, NflCo, NflCp, Reweight, Jtt, Afr):
    register_method(_method)
