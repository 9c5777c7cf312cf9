"""Results in netCDF files. docs/format.md describes the layout, which later releases must read."""

import json
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from bayesresid.cohort import Cohort
from bayesresid.errors import DataError
from bayesresid.families import Lifetime, Mixture
from bayesresid.families.lifetime import lifetime_named
from bayesresid.files import refuse_to_overwrite, staging
from bayesresid.observation.likelihood import SurvivalModel
from bayesresid.observation.sample import Sample
from bayesresid.results.ensemble import Ensemble
from bayesresid.results.result import KINDS, Result

FORMAT_VERSION = 1


def save(result: Result, path: Path, overwrite: bool) -> None:
    if not overwrite:
        refuse_to_overwrite([path])
    groups = _groups(result, "", None)
    groups["/"].attrs |= {
        "bayesresid_format": FORMAT_VERSION,
        "bayesresid_version": version("bayesresid"),
    }
    # HDF5 cannot recover from a full disk, so it writes to memory and Python writes the file.
    content = xr.DataTree.from_dict(groups).to_netcdf(engine="h5netcdf")
    with staging(path.parent) as scratch:
        (scratch / path.name).write_bytes(content)


def read(path: Path) -> Any:
    if not path.is_file():
        raise DataError(f"There is no file {path}.")
    try:
        tree = xr.load_datatree(path, engine="h5netcdf")
    except (OSError, ValueError) as error:
        raise DataError(f"{path} is not a saved result, or it is damaged: {error}") from None
    found = tree.attrs.get("bayesresid_format")
    if found is None:
        raise DataError(f"{path} is a netCDF file, but not one that bayesresid saved.")
    if found > FORMAT_VERSION:
        raise DataError(
            f"{path} has format {found}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade bayesresid."
        )
    try:
        return _result(tree, None)
    except (KeyError, TypeError, json.JSONDecodeError) as error:
        raise DataError(f"{path} is damaged: {error!r}.") from None


def _groups(result: Result, at: str, parent: Cohort | None) -> dict[str, xr.Dataset]:
    """The groups of one result. Users' text goes in attributes, never in the names of groups."""
    header = {
        "kind": result.kind,
        "method": result.method,
        "info": dict(result.info),
        "tables": list(result.tables),
        "components": list(result.components),
    }
    attrs = {
        "result": json.dumps(header, default=np.generic.item),
        "sample": result.sample.to_json(),
    }
    groups = {at or "/": xr.Dataset(attrs=attrs)}
    groups |= {f"{at}/{name}": table for name, table in result.tables.items()}
    if result.cohort is not parent:
        groups[f"{at}/cohort"] = result.cohort.to_dataset()
    if result.point is not None:
        groups[f"{at}/point"] = _dataset([result.point], np.zeros(1, np.int16))
    if result.ensemble is not None:
        groups[f"{at}/ensemble"] = _dataset(result.ensemble.parts, result.ensemble.source)
    for k, component in enumerate(result.components.values()):
        groups |= _groups(component, f"{at}/component_{k}", result.cohort)
    return groups


def _result(node: xr.DataTree, parent: Cohort | None) -> Result:
    header, children = json.loads(node.attrs["result"]), node.children
    cohort = Cohort.from_dataset(node["cohort"].to_dataset()) if "cohort" in children else parent
    assert cohort is not None
    return KINDS[header["kind"]](
        sample=Sample.from_json(node.attrs["sample"], cohort),
        method=header["method"],
        info=header["info"],
        tables={name: children[name].to_dataset() for name in header["tables"]},
        point=_ensemble(children["point"]).parts[0] if "point" in children else None,
        ensemble=_ensemble(children["ensemble"]) if "ensemble" in children else None,
        components={
            name: _result(children[f"component_{k}"], cohort)
            for k, name in enumerate(header["components"])
        },
    )


def _dataset(parts: Any, source: np.ndarray) -> xr.Dataset:
    """Batches of models as one flat vector: each HDF5 variable costs milliseconds."""
    arrays = [part.lifetime.parameters | part.effects for part in parts]
    layout = [
        {
            "lifetime": _outline(part.lifetime),
            "shapes": {name: a.shape for name, a in named.items()},
        }
        for part, named in zip(parts, arrays, strict=True)
    ]
    values = np.concatenate([array.ravel() for named in arrays for array in named.values()])
    variables = {"values": ("value", values), "source": ("sample", source)}
    return xr.Dataset(variables, attrs={"layout": json.dumps(layout)})


def _ensemble(node: xr.DataTree) -> Ensemble[SurvivalModel]:
    values, start, parts = node["values"].to_numpy(), 0, []
    for part in json.loads(node.attrs["layout"]):
        named = {}
        for name, shape in part["shapes"].items():
            stop = start + int(np.prod(shape))
            named[name], start = values[start:stop].reshape(shape), stop
        effects = {name: named.pop(name) for name in ("coefficients", "cure") if name in named}
        parts.append(SurvivalModel(_lifetime(part["lifetime"], named), **effects))
    return Ensemble(tuple(parts), node["source"].to_numpy())


def _outline(lifetime: Lifetime) -> Any:
    """A family's name, or for a mixture the list of its components' outlines."""
    return (
        list(map(_outline, lifetime.components)) if isinstance(lifetime, Mixture) else lifetime.name
    )


def _lifetime(outline: Any, parameters: dict[str, np.ndarray]) -> Lifetime:
    if isinstance(outline, str):
        return lifetime_named(outline).restore(parameters)
    components = []
    for k, each in enumerate(outline):
        own = {
            name.removeprefix(f"{k}."): a
            for name, a in parameters.items()
            if name.startswith(f"{k}.")
        }
        components.append(_lifetime(each, own))
    return Mixture(components, parameters["weights"])
