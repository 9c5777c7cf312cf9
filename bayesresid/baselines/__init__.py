"""Frequentist estimators, whose results have the curve methods of the Bayesian ones."""

from bayesresid.baselines.cure import cure_em
from bayesresid.baselines.denby_vardi import npmle
from bayesresid.baselines.mixtures import mixture
from bayesresid.baselines.parametric import mle
from bayesresid.baselines.stacking import brier_stack, density_stack, stacks

__all__ = ["brier_stack", "cure_em", "density_stack", "mixture", "mle", "npmle", "stacks"]
