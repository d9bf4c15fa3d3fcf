"""Embed, cluster, count and mark excess. Arrays in, arrays out: nothing here knows the Trainer."""

from msft_trainer.plan.config import PlanConfig
from msft_trainer.plan.plan import Plan
from msft_trainer.plan.planner import make_plan
from msft_trainer.plan.token_rows import TokenRows

__all__ = ["Plan", "PlanConfig", "TokenRows", "make_plan"]
