"""Each subject's probability of being cured."""

import numpy as np

from bayesresid.numerics.arrays import softplus
from bayesresid.numerics.blocks import blocks_of
from bayesresid.observation.likelihood import SurvivalModel
from bayesresid.observation.rows import Rows
from bayesresid.results.ensemble import Ensemble


def cure_probabilities(models: Ensemble[SurvivalModel], rows: Rows) -> np.ndarray:
    """The cured share over the chance of being seen censored, averaged over the draws."""
    censored, total = rows[rows.censored], np.zeros(len(rows))
    for part in models.parts:
        for block in blocks_of(len(part), len(censored)):
            log_cured = -softplus(part[block].logit_susceptible(censored.cure_predictors))
            total[rows.censored] += np.exp(log_cured - part[block].log_likelihood(censored)).sum(0)
    return total / len(models.source)
