"""Write docs/api.md from the signatures and docstrings of the public names.

./run python docs/make_api.py
"""

import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import bayesresid as br
from bayesresid.checks.entry import EntryTest
from bayesresid.checks.misspecification import MisspecificationTest
from bayesresid.checks.stationarity import StationarityTest
from bayesresid.onsets import OnsetComparison
from bayesresid.study.planning import Plan
from bayesresid.study.result import StudyResult

PAGE = Path(__file__).with_name("api.md")
INTRODUCTION = """# API reference

<!-- Written by docs/make_api.py. Edit the docstrings, and run it again. -->

Everything is reached from `import bayesresid as br`. Every estimator returns a [`Result`](#result),
and its own class adds to those methods."""

TOPICS = {
    "Data": "read_cohort Cohort DataError",
    "Bayesian estimators": "fit fit_mixture Prior sample_prior",
    "Baselines": " ".join(f"baselines.{name}" for name in br.baselines.__all__),
    "Results": "Result load write_report",
    "Comparing and checking": "compare plot_curves misspecification_test fic stationarity_test "
    "entry_test compare_onsets",
    "Lifetimes": "Exponential Weibull Gamma LogNormal LogLogistic GeneralizedGamma Flexible "
    "Mixture Lifetime Family ForwardRecurrence",
    "Simulation": "simulate plan run_study tabulate_study",
}
#: Members that the package's layers call on each other, and a user has no need of.
INTERNAL = {
    *("Result.curves", "Result.sections", "Result.of_models", "StudyResult.of", "Prior.log_mean"),
    *("Lifetime.log_term", "Lifetime.log_biased_survival", "Lifetime.relabelled"),
    *("Lifetime.restore", "Flexible.logit_gini", "Cohort.replace"),
    *("Lifetime.log_stretched", "Lifetime.log_summand", "Lifetime.with_spread"),
    "Mixture.with_spread",
}
_WIDTH = 88


def render() -> str:
    """The whole page."""
    topics = {title: {f"br.{n}": find(n) for n in names.split()} for title, names in TOPICS.items()}
    listed = {name.split(".")[1] for entries in topics.values() for name in entries}
    if missing := set(dir(br)) - listed:
        raise LookupError(f"Add {', '.join(sorted(missing))} to TOPICS in docs/make_api.py.")
    # Finding the estimators has imported their results' classes.
    returned = [*subclasses(br.Result), MisspecificationTest, StationarityTest, EntryTest]
    topics["Classes that are returned"] = {
        each.__name__: each for each in [*returned, OnsetComparison, Plan, StudyResult]
    }

    contents, sections = ["| Topic | Names |", "|---|---|"], []
    for title, entries in topics.items():
        links = [f"[`{heading(n)}`](#{heading(n).lower().replace('.', '')})" for n in entries]
        contents.append(f"| {title} | {', '.join(links)} |")
        sections.append(f"## {title}")
        for name, thing in entries.items():
            sections += entry(name, thing)
    return "\n\n".join([INTRODUCTION, "\n".join(contents), *sections]) + "\n"


def find(name: str) -> Any:
    module, _, last = name.rpartition(".")
    return getattr(getattr(br, module) if module else br, last)


def heading(name: str) -> str:
    return name.removeprefix("br.")


def subclasses(parent: Any) -> Iterator[type]:
    for child in sorted(parent.__subclasses__(), key=lambda each: each.__name__):
        if child.__module__.startswith("bayesresid."):
            yield child
            yield from subclasses(child)


def entry(name: str, thing: Any) -> Iterator[str]:
    """The paragraphs for one function or class."""
    if not thing.__doc__:
        raise LookupError(f"Give {name} a docstring.")
    yield f"### {heading(name)}"
    if thing is br.ForwardRecurrence:
        yield f"```text\n{name}(name, lifetime, event=1, **kwargs)\n```"
    elif name.startswith("br.") and thing not in (br.Result, br.Lifetime, br.DataError):
        yield f"```text\n{call(name, thing, _WIDTH)}\n```"
    yield markdown(thing.__doc__)
    if not inspect.isclass(thing):
        return
    if issubclass(thing.__bases__[0], br.Result):
        parent = thing.__bases__[0].__name__
        yield f"It has the methods of [`{parent}`](#{parent.lower()})."
    for member, value in members(thing).items():
        if member.startswith("_") or f"{thing.__name__}.{member}" in INTERNAL:
            continue
        is_property = isinstance(value, property | cached_property)
        if (is_property or inspect.isroutine(value)) and value.__doc__:
            shown = member if is_property else call(member, getattr(thing, member))
            yield f"**`.{shown}`**\\\n{markdown(value.__doc__)}"


def members(thing: type) -> dict[str, Any]:
    """Its own, and for `Result` those of the classes that it is assembled from."""
    sources = thing.__mro__[:-1] if thing is br.Result else [thing]
    names = dict.fromkeys(name for each in sources for name in vars(each))
    return {name: inspect.getattr_static(thing, name) for name in names}


def call(name: str, function: Any, width: float = float("inf")) -> str:
    """A signature without its annotations, an argument a line if it is wider than `width`."""
    arguments = []
    for each in inspect.signature(function).parameters.values():
        if each.kind is each.KEYWORD_ONLY and "*" not in arguments:
            arguments.append("*")
        if each.name != "self":
            arguments.append(str(each.replace(annotation=each.empty)).replace("'", '"'))
    line = f"{name}({', '.join(arguments)})"
    if len(line) <= width:
        return line
    return "\n".join([f"{name}(", *(f"    {each}," for each in arguments), ")"])


def markdown(docstring: str) -> str:
    """Fence the doctests, and turn NumPy's parameter sections into lists."""
    text = re.sub(r"^\w+\n-{3,}\n", "", inspect.cleandoc(docstring), flags=re.M)
    text = re.sub(
        r"^(\w+(?:, \w+)*)\n    ",
        lambda found: f"- `{found[1].replace(', ', '`, `')}`: ",
        text,
        flags=re.M,
    )
    paragraphs = text.split("\n\n")
    return "\n\n".join(f"```pycon\n{p}\n```" if p.startswith(">>>") else p for p in paragraphs)


if __name__ == "__main__":
    PAGE.write_text(render(), "utf-8")
