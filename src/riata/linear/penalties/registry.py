"""The penalties by name."""

from __future__ import annotations

from riata.linear.penalties.elastic_net import ElasticNet
from riata.linear.penalties.penalty import Penalty
from riata.linear.penalties.variables import Variables
from riata.linear.settings import Scaling, Settings

PENALTIES: dict[str, type[Penalty]] = {penalty.name: penalty for penalty in (ElasticNet,)}


def penalty_of(scaling: Scaling, settings: Settings, gradient_scale: float) -> Penalty:
    return PENALTIES[settings.penalty].of(Variables.of(scaling, settings), settings, float(gradient_scale) or 1.0)
