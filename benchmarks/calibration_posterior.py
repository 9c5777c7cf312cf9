"""Simulation-based calibration of each family's posterior, and of the mixture's.

    python benchmarks/calibration_posterior.py [--replicates 200]

A lifetime is drawn from the prior, a cohort from the lifetime, and the posterior is sampled. If
all is right, the truth's rank among the draws is uniform. The prior's centre is fixed, and so are
the flexible family's knots, which otherwise follow the cohort's scale.
"""

import argparse
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from scipy import stats
from timing import row

import bayesresid as br
from bayesresid.estimators.single import space_of
from bayesresid.families import resolve_families
from bayesresid.inference.compress import Compressor
from bayesresid.inference.models.cohort import CohortModel
from bayesresid.inference.models.mixture import MixtureSpace
from bayesresid.inference.nuts import Sampling
from bayesresid.inference.posterior import sample_posterior
from bayesresid.names import FAMILIES
from bayesresid.observation.rows import Rows
from bayesresid.observation.sample import Sample

PRIOR = br.Prior(mean=(0.5, 2))
REFERENCE = br.Cohort([1.0], True)
N = 100


def draw_truth(name: str, rng: np.random.Generator) -> br.Lifetime:
    """Straight from the prior as docs/priors.md states it, with no sampler."""
    log_mean = rng.normal(*PRIOR.log_mean(1.0))
    if name == "mixture":
        weights, offsets = rng.dirichlet([2, 2]), rng.normal(0, PRIOR.log_mean_ratio_sd, 2)
        log_means = log_mean + offsets - np.log(weights @ np.exp(offsets))
        pairs = zip((br.Weibull, br.Gamma), log_means, strict=True)
        return br.Mixture(
            [f.from_gini(m, rng.normal(*PRIOR.logit_gini), 0.0) for f, m in pairs], weights
        )
    if name != "flexible":
        family: Any = resolve_families(name)[0]
        return family.from_gini(log_mean, rng.normal(*PRIOR.logit_gini), rng.normal())
    space = space_of(br.Flexible, PRIOR, Sample(REFERENCE))
    while True:  # rejection from the Gaussian process, by the priors on the mean and the Gini
        batch: Any = space.lifetime(
            {"innovations": rng.normal(size=(500, 1, len(space.data["basis"])))}
        )
        pairs = (batch.log_mean, PRIOR.log_mean(1.0)), (batch.logit_gini, PRIOR.logit_gini)
        distance = sum(((value - centre) / sd) ** 2 for value, (centre, sd) in pairs)
        if len(accepted := np.flatnonzero(distance.ravel() < 2 * rng.exponential(size=500))):
            return batch[accepted[0], 0]


def ranks(name: str, seed: int) -> list[float]:
    rng = np.random.default_rng([seed, *name.encode()])
    truth = draw_truth(name, rng)
    time, lost = truth.residual_quantile(rng.random(N)), rng.exponential(3, N)
    rows = Rows.of(br.Cohort(np.minimum(time, lost), time <= lost))
    if name == "mixture":
        space: Any = MixtureSpace([br.Weibull, br.Gamma], PRIOR, REFERENCE)
    else:
        space = space_of(resolve_families(name)[0], PRIOR, Sample(REFERENCE))
    options = Sampling(chains=2, draws=300, cores=1)
    draws = sample_posterior(
        CohortModel(space, PRIOR, rows), Compressor(rows), options, rng
    ).draws.lifetime
    times = np.array([0.3, 1.5])
    below = np.hstack(
        [draws.log_mean < truth.log_mean, draws.log_survival(times) < truth.log_survival(times)]
    )
    return list((below.sum(0) + rng.random(3)) / (options.total + 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=200)
    replicates = parser.parse_args().replicates
    row("Model", "p for the mean", "p for S(0.3)", "p for S(1.5)", header=True)
    for name in (*FAMILIES, "mixture"):
        found = np.array(Parallel(-1)(delayed(ranks)(name, seed) for seed in range(replicates)))
        row(name, *(f"{stats.kstest(each, 'uniform').pvalue:.3f}" for each in found.T))


if __name__ == "__main__":
    main()
