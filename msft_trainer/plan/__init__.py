"""Embed, cluster, count and mark excess. Arrays in, arrays out: nothing here knows the Trainer."""

from msft_trainer.plan.config import PlanConfig
from msft_trainer.plan.making import make_plan
from msft_trainer.plan.plan import Plan
from msft_trainer.plan.rows import Rows

__all__ = ["Plan", "PlanConfig", "Rows", "make_plan"]
