"""Results in netCDF files. docs/format.md describes the layout, which later releases must read."""

import json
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
from bayesresid.results.packing import Packer, Unpacker
from bayesresid.results.result import KINDS, Result

FORMAT_VERSION = 1


def save(result: Result, path: Path, overwrite: bool) -> None:
    if not overwrite:
        refuse_to_overwrite([path])
    # HDF5 cannot recover from a full disk, so it writes to memory and Python writes the file.
    content = xr.DataTree.from_dict(_groups(result)).to_netcdf(engine="h5netcdf")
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
        return _result(tree)
    except DataError:
        raise
    except (KeyError, TypeError, ValueError) as error:
        raise DataError(f"{path} is damaged: {error!r}.") from None


def _groups(result: Result) -> dict[str, xr.Dataset]:
    """The result's own tables and the cohorts are groups that any netCDF reader can use."""
    packer, groups = Packer(), {f"/{name}": table for name, table in result.tables.items()}

    def describe(each: Result, parent: Cohort | None) -> dict[str, Any]:
        cohort = None
        if each.cohort is not parent:
            cohort = "cohort" if parent is None else f"cohort_{len(groups)}"
            groups[f"/{cohort}"] = each.cohort.to_dataset()
        return {
            "kind": each.kind,
            "method": each.method,
            "info": dict(each.info),
            "sample": each.sample.to_json(),
            "cohort": cohort,
            "tables": {
                name: None if parent is None else packer.table(table)
                for name, table in each.tables.items()
            },
            "point": None if each.point is None else _pack(each.point, packer),
            "parts": each.ensemble and [_pack(part, packer) for part in each.ensemble.parts],
            "source": each.ensemble and packer.array(each.ensemble.source),
            "components": {
                name: describe(part, each.cohort) for name, part in each.components.items()
            },
        }

    attrs = {"result": json.dumps(describe(result, None), default=np.generic.item)}
    groups["/bayesresid"] = xr.Dataset({"packed": ("byte", packer.packed())}, attrs=attrs)
    return {"/": xr.Dataset(attrs={"bayesresid_format": FORMAT_VERSION}), **groups}


def _result(tree: xr.DataTree) -> Result:
    unpacker = Unpacker(tree["bayesresid/packed"].to_numpy())

    def rebuild(saved: dict[str, Any], parent: Any) -> Result:
        name, parts = saved["cohort"], saved["parts"]
        cohort = Cohort.from_dataset(tree.children[name].to_dataset()) if name else parent
        return KINDS[saved["kind"]](
            sample=Sample.from_json(saved["sample"], cohort),
            method=saved["method"],
            info=saved["info"],
            tables={
                name: unpacker.table(table) if table else tree.children[name].to_dataset()
                for name, table in saved["tables"].items()
            },
            point=saved["point"] and _unpack(saved["point"], unpacker),
            ensemble=parts
            and Ensemble(
                tuple(_unpack(each, unpacker) for each in parts), unpacker.array(saved["source"])
            ),
            components={name: rebuild(each, cohort) for name, each in saved["components"].items()},
        )

    return rebuild(json.loads(tree["bayesresid"].attrs["result"]), None)


def _pack(models: SurvivalModel, packer: Packer) -> dict[str, Any]:
    return {
        "lifetime": _outline(models.lifetime),
        "parameters": {
            name: packer.array(each) for name, each in models.lifetime.parameters.items()
        },
        "effects": {name: packer.array(each) for name, each in models.effects.items()},
    }


def _unpack(saved: dict[str, Any], unpacker: Unpacker) -> SurvivalModel:
    parameters, effects = (
        {name: unpacker.array(place) for name, place in saved[part].items()}
        for part in ("parameters", "effects")
    )
    return SurvivalModel(_lifetime(saved["lifetime"], parameters), **effects)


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
