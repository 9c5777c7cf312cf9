"""One line of the table of checks."""

from typing import NamedTuple

#: The level of each test of misfit. A result meets up to five, which together stay under 10%.
ALARM = 0.02
#: Up to this p-value, a test that passes is called borderline.
BORDERLINE = 0.05
#: How a finding starts if the check has no bearing on the result, or could not be made.
DOES_NOT_APPLY, NOT_TESTED = "Does not apply", "Not tested"


class Finding(NamedTuple):
    ok: bool
    finding: str
    next_step: str = "Nothing to do."


def judged(p_value: float, passed: str, failed: str, next_step: str) -> Finding:
    """The finding of a test, in the words for either outcome."""
    if p_value > BORDERLINE:
        return Finding(True, passed)
    if p_value > ALARM:
        note = f"This is borderline: as several tests are run, each fails only below p = {ALARM}."
        return Finding(True, f"{passed} {note}", f"Only if you have other doubts: {next_step}")
    return Finding(False, failed, next_step)


def does_not_apply(reason: str) -> Finding:
    return Finding(True, f"{DOES_NOT_APPLY}: {reason}.")


def not_tested(obstacle: str, assumption: str) -> Finding:
    step = f"Report as an assumption that {assumption}."
    return Finding(False, f"{NOT_TESTED}. {obstacle}", step)


def p_text(p_value: float) -> str:
    return "p <= 0.001" if p_value <= 0.001 else f"p = {p_value:.2g}"
