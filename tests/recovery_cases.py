"""Each design, coarsening and survey, simulated by brute force, with the truths to be recovered."""

import numpy as np
import pandas as pd
from brute_force import censor, prevalent_cases
from scipy import optimize, special, stats

import bayesresid as br

N, SHAPE, SCALE, WINDOW = 500, 1.5, 4.0, 40
TRUTH = stats.weibull_min(SHAPE, scale=SCALE)
PLAIN = {"median": TRUTH.median(), "S(6)": TRUTH.sf(6)}


def lifetimes(rng, size):
    return SCALE * rng.weibull(SHAPE, size)


def prevalent(rng, n=N):
    return prevalent_cases(lambda size: lifetimes(rng, size), n, rng, WINDOW)


def followed(rng, time):
    return censor(time, rng.exponential(8, len(time)))


def forward(rng):
    return br.Cohort(*followed(rng, prevalent(rng)[1])), {}, PLAIN


def backward(rng):
    return br.Cohort(prevalent(rng)[0], True, design="backward"), {}, PLAIN


def known_onset(rng):
    before, after = prevalent(rng)
    return br.Cohort(*followed(rng, after), design="length-biased", time_before=before), {}, PLAIN


def whole_length(rng):
    before, after = prevalent(rng)
    time, event = followed(rng, after)
    return br.Cohort(before + time, event, design="length-biased"), {}, PLAIN


def incident(rng):
    return br.Cohort(*followed(rng, lifetimes(rng, N)), design="incident"), {}, PLAIN


def some_onsets_known(rng):
    before, after = prevalent(rng)
    before[rng.random(N) < 0.7] = np.nan
    return br.Cohort(*followed(rng, after), design="length-biased", time_before=before), {}, PLAIN


def visits(rng):
    after = prevalent(rng)[1]
    gap = rng.choice([0.5, 1.0, 1.5], N)
    last_well = np.minimum(np.floor(after / gap), 5) * gap
    seen = after < 5 * gap
    return br.Cohort(last_well, seen, upper=np.where(seen, last_well + gap, np.inf)), {}, PLAIN


def rounded(how, round_to_whole):
    def case(rng):
        return br.Cohort(round_to_whole(prevalent(rng)[1]), True, rounding=how), {}, PLAIN

    return case


def reporting_units(rng):
    unit = rng.choice([1 / 12, 1.0], N)
    reported = np.floor(prevalent(rng)[0] / unit) * unit
    return br.Cohort(reported, True, design="backward", rounding="down", resolution=unit), {}, PLAIN


def censored_at(rng):
    return br.Cohort(prevalent(rng)[0], True, design="backward", censor_at=6), {}, PLAIN


def truncated_at(rng):
    before = prevalent(rng)[0]
    return br.Cohort(before[before < 8], True, design="backward", truncate_at=8), {}, PLAIN


def counts(rng):
    time, number = np.unique(np.floor(2 * prevalent(rng)[1]) / 2, return_counts=True)
    return br.Cohort(time, True, counts=number, rounding="down", resolution=0.5), {}, PLAIN


def blended(log_stretch, shares):
    """The truths of a population whose members' lifetimes are stretched."""

    def survival(time):
        return np.sum(shares * TRUTH.sf(time / np.exp(log_stretch))) / np.sum(shares)

    return {"median": optimize.brentq(lambda t: survival(t) - 0.5, 0.1, 50), "S(6)": survival(6)}


def covariates(rng):
    def people(size):
        age, treated = rng.uniform(50, 90, size), rng.random(size) < 0.4
        return lifetimes(rng, size) * np.exp(-0.03 * (age - 70) + 0.5 * treated), age, treated

    _, after, age, treated = prevalent_cases(people, N, rng, 3 * WINDOW)
    cohort = br.Cohort(
        *followed(rng, after), covariates=pd.DataFrame({"age": age, "treated": treated * 1})
    )
    log_stretch = -0.03 * (np.linspace(50.05, 89.95, 400) - 70) + np.array([[0], [0.5]])
    truths = blended(log_stretch, np.broadcast_to([[0.6], [0.4]], log_stretch.shape))
    return (
        cohort,
        {"formula": "age + treated"},
        truths | {"age": np.exp(-0.03), "treated": np.exp(0.5)},
    )


def survey(rng):
    """Clusters share a latent normal, and those with long times are sampled more often."""
    pool = np.sort(prevalent(rng, 20_000)[1])
    shared = rng.normal(size=2000)
    stratum = (shared + rng.normal(size=2000) > 0).astype(int)
    takes = (20, 60)
    chosen = np.concatenate(
        [rng.choice(np.flatnonzero(stratum == s), k) for s, k in enumerate(takes)]
    )
    latent = 0.5 * shared[chosen, None] + np.sqrt(0.75) * rng.normal(size=(len(chosen), 10))
    time = np.quantile(pool, special.ndtr(latent)).ravel()
    strata = np.repeat(stratum[chosen], 10)
    weights = (np.bincount(stratum) / takes)[strata]
    clusters = np.repeat(np.arange(len(chosen)), 10)
    return (
        br.Cohort(*followed(rng, time), weights=weights, strata=strata, clusters=clusters),
        {},
        PLAIN,
    )


def cure(design, name, follow_up):
    def case(rng):
        time = lifetimes(rng, N) if design == "incident" else prevalent(rng)[1]
        time[rng.random(N) < 0.3] = np.inf
        cohort = br.Cohort(*censor(time, rng.uniform(0.3, 1, N) * follow_up), design=design)
        return cohort, {"cure": True}, {name: 0.3, "median_susceptible": TRUTH.median()}

    return case


CASES = {
    "forward": forward,
    "backward": backward,
    "length-biased, onset known": known_onset,
    "length-biased, whole length": whole_length,
    "incident": incident,
    "some onsets known": some_onsets_known,
    "intervals between visits": visits,
    "rounded down": rounded("down", np.floor),
    "rounded to nearest": rounded("nearest", np.round),
    "rounded up": rounded("up", np.ceil),
    "a unit for each row": reporting_units,
    "censored at a cut-off": censored_at,
    "truncated at a cut-off": truncated_at,
    "counts": counts,
    "covariates": covariates,
    "clustered informative survey": survey,
    "cure, incident": cure("incident", "cured", 20),
    "cure, forward": cure("forward", "cured_among_prevalent", 20),
}


def intervals(case, seed):
    """A row a quantity: its truth, estimate and interval, from one simulated cohort."""
    cohort, options, truths = CASES[case](np.random.default_rng([seed, *case.encode()]))
    fit = br.fit(
        cohort,
        "weibull",
        chains=2,
        draws=400,
        cores=1,
        random_seed=seed,
        progressbar=False,
        **options,
    )
    tables = [fit.summary(), fit.survival(6).set_axis(["S(6)"])]
    if "formula" in options:
        tables.append(fit.time_ratios())
    return (
        pd.concat(tables)
        .loc[list(truths), ["estimate", "lower", "upper"]]
        .assign(truth=list(truths.values()))
    )
