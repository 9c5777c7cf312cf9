"""The file of covariate values that `--newdata` names."""

from pathlib import Path

import pandas as pd

from bayesresid.cohort import Cohort
from bayesresid.cohort.columns import listing
from bayesresid.cohort.labels import positions_of
from bayesresid.errors import DataError, error_prefix
from bayesresid.observation.spec import ModelSpec
from bayesresid.reading.cells import holds_text
from bayesresid.reading.files import read_table
from bayesresid.results.membership import MAX_GROUPS


def read_newdata(
    path: Path, cohort: Cohort, formula: str | None = None, cure: bool | str = False
) -> pd.DataFrame:
    """Its distinct rows. A fault shows now, and not after the fit."""
    spec = ModelSpec.of(cohort, formula, cure)
    with error_prefix("In the file of --newdata"):
        frame = _read(path, spec).drop_duplicates(ignore_index=True)
        if len(frame) > MAX_GROUPS:
            raise DataError(f"It has {len(frame):,} distinct rows, and the limit is {MAX_GROUPS}.")
        # Anybody's values will do for the covariates that the file leaves out.
        spec.predictors(cohort.take([0] * len(frame)).covariates.assign(**dict(frame.items())))
    return frame


def _read(path: Path, spec: ModelSpec) -> pd.DataFrame:
    known, centres = spec.cohort.covariates, spec.effect("random")
    labels = [name for name in spec.columns if holds_text(known[name])]
    labels += centres.columns if centres else []
    table = read_table(path, spec.columns, labels=labels).tidied()
    named = [name for name in spec.columns if positions_of(name, list(table.frame))]
    others = [name for name in table.frame if not positions_of(name, spec.columns)]
    # With a covariate left out, another column may be that one misspelt.
    if others and named != spec.columns:
        raise DataError(
            f"The model has no covariate {listing(others)}. Name some of {listing(spec.columns)}."
        )
    found = {name: table.frame[table.find(name)] for name in named}
    return pd.DataFrame(
        {
            name: x if name in labels and x.dtype == object else table.values(x)
            for name, x in found.items()
        }
    )
