"""Special functions of dual numbers, in log space so that far tails stay finite."""

import math

from bayesresid.numerics.dual import Dual, chain, constant, formula, lane, size

_TOLERANCE = 1e-15
_MAX_TERMS = 5000
_LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)


@formula
def exp(x: Dual) -> Dual:
    # The cap keeps the value and its slopes finite, where a likelihood is nil anyway.
    result = math.exp(min(lane(x, 0), 680.0))
    return chain(x, result, result)


@formula
def log(x: Dual) -> Dual:
    return chain(x, math.log(lane(x, 0)), 1 / lane(x, 0))


@formula
def log1mexp(x: Dual) -> Dual:
    """log(1 − eˣ), for x < 0."""
    v = lane(x, 0)
    result = math.log(-math.expm1(v)) if v > -0.7 else math.log1p(-math.exp(v))
    return chain(x, result, -1 / math.expm1(-v))


@formula
def softplus(x: Dual) -> Dual:
    """log(1 + eˣ)."""
    v = lane(x, 0)
    small = math.exp(-abs(v))
    return chain(x, max(v, 0.0) + math.log1p(small), (1.0 if v > 0 else small) / (1 + small))


@formula
def lgamma(x: Dual) -> Dual:
    v, digamma = lane(x, 0), 0.0
    while 0 < v < 10:
        digamma -= (2 * v + 1) / (v * (v + 1))
        v += 2
    s = 1 / (v * v)
    series = 1 / 12 - s * (
        1 / 120 - s * (1 / 252 - s * (1 / 240 - s * (1 / 132 - s * 691 / 32760)))
    )
    return chain(x, math.lgamma(lane(x, 0)), digamma + math.log(v) - 0.5 / v - s * series)


@formula
def log_normal_tail(x: Dual) -> Dual:
    """log P(Z > x) for a standard normal Z."""
    z = lane(x, 0)
    log_density = -0.5 * z * z - _LOG_ROOT_TWO_PI
    if z > 30:
        s = 1 / (z * z)
        mills = (1 - s * (1 - 3 * s * (1 - 5 * s * (1 - 7 * s * (1 - 9 * s * (1 - 11 * s)))))) / z
        return chain(x, log_density + math.log(mills), -1 / mills)
    smaller_tail = 0.5 * math.erfc(abs(z) / math.sqrt(2))
    result = math.log(smaller_tail) if z > 0 else math.log1p(-smaller_tail)
    return chain(x, result, -math.exp(log_density - result))


@formula
def log_gamma_tail(a: Dual, log_x: Dual) -> Dual:
    """log Q(a, x), the regularised upper incomplete gamma function (DLMF 8.7.1, 8.9.2)."""
    x = exp(log_x)
    front = a * log_x - x - lgamma(a)
    if x < a + 4:
        # In plain numbers, which is twice as quick: the sum, and its slopes in log x and in a.
        order, at = lane(a, 0), lane(x, 0)
        part = series = harmonic = 1 / order
        by_x, by_a = 0.0, part * harmonic
        for n in range(1, _MAX_TERMS):
            inverse = 1 / (order + n)
            part, harmonic = part * (at * inverse), harmonic + inverse
            series, by_x, by_a = series + part, by_x + n * part, by_a + part * harmonic
            if not part > _TOLERANCE * series:
                break
        log_series = chain(log_x, math.log(series), by_x / series) + chain(a, 0.0, -by_a / series)
        return log1mexp(front + log_series)
    # The continued fraction, summed as a series of its convergents' differences (Steed).
    b = x + 1 - a
    term = total = d = 1 / b
    for n in range(1, _MAX_TERMS):
        b += 2
        numerator = n * (a - n) * d
        d = 1 / (b + numerator)
        term *= -numerator * d
        total += term
        if not size(term) > _TOLERANCE * lane(total, 0):
            break
    return front + log(total)


@formula
def log_beta_cdf(a: Dual, b: Dual, logit_x: Dual) -> Dual:
    """log I(x; a, b), the regularised incomplete beta function (DLMF 8.17.22)."""
    log_x, log_rest = -softplus(-logit_x), -softplus(logit_x)
    front = a * log_x + b * log_rest + lgamma(a + b) - lgamma(a) - lgamma(b)
    # The fraction converges quickly only below the mean; above it, take the other tail.
    reflect = logit_x > log((a + 1) / (b + 1))
    if reflect:
        a, b, log_x = b, a, log_rest
    x = exp(log_x)
    term = total = d = constant(1.0)
    for n in range(1, _MAX_TERMS):
        m = n // 2
        factor = (a + m) * (a + b + m) * -1.0 if n % 2 else m * (b - m)
        numerator = factor * x * d / ((a + (n - 1)) * (a + n))
        d = 1 / (1 + numerator)
        term *= -numerator * d
        total += term
        if not size(term) > _TOLERANCE * lane(total, 0):
            break
    result = front + log(total / a)
    return log1mexp(result) if reflect else result
