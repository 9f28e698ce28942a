"""The penalties by name."""

from __future__ import annotations

from riata.linear.penalties.concave import MinimaxConcave, SmoothlyClipped
from riata.linear.penalties.elastic_net import ElasticNet
from riata.linear.penalties.group_lasso import GroupLasso
from riata.linear.penalties.penalty import Penalty
from riata.linear.penalties.variables import Variables
from riata.linear.settings import Scaling, Settings

PENALTIES: dict[str, type[Penalty]] = {
    penalty.name: penalty for penalty in (ElasticNet, MinimaxConcave, SmoothlyClipped)
}


def penalty_of(scaling: Scaling, settings: Settings, gradient_scale: float) -> Penalty:
    """Ridge is the same whatever else is asked for."""
    kind = GroupLasso if settings.has_groups else ElasticNet if settings.only_ridge else PENALTIES[settings.penalty]
    return kind.of(Variables.of(scaling, settings), settings, float(gradient_scale) or 1.0)
