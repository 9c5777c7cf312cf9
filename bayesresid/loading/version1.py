"""Files of format 1, described as format 2 would describe them."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from bayesresid.results.packing import Place, Unpacker

VERSION = 1

_WARNING = "Warning: "
_SAME_IN_RECORD = ("random_seed", "name", "families", "failed_resamples", "log_likelihood", "gap")
_OPTIONS = ("combine", "folds", "times", "correction", "tail")


def migrate(saved: dict[str, Any], groups: dict[str, xr.Dataset]) -> dict[str, Any]:
    """The description of this result. Its cohort is converted by `Cohort.from_dataset`."""
    sample, unpacker = json.loads(saved["sample"]), Unpacker(groups)
    # The EM cure model kept its log hazard ratios in the place for time.
    main = "hazard" if saved["kind"] == "cure-em" else "time"
    effects = []
    if "stretch" in sample and sample["stretch"][1]:
        effects.append(_effect(main, *sample["stretch"]))
    if sample["has_cure"]:
        effects.append(_effect("cure", *sample.get("cure", (None, [], []))))

    def model(old: dict[str, Any]) -> dict[str, Any]:
        coefficients = {}
        for kind in (each["kind"] for each in effects):
            if kind == main:
                coefficients[kind] = old["effects"]["coefficients"]
            else:  # These were the log odds of not being cured.
                coefficients[kind] = {"values": -unpacker.array(old["effects"]["cure"])}
        return old | {"effects": coefficients}

    components = {name: migrate(each, groups) for name, each in saved["components"].items()}
    record = _record(saved["info"])
    tables = {name: _table(name, each, groups) for name, each in saved["tables"].items()}
    if saved["kind"] == "stack":
        record |= {"name": "weights", "families": list(components)}
        if len(components) == 1:  # It held only a few of its family's variables.
            tables |= next(iter(components.values()))["tables"]
    return saved | {
        "record": record,
        "start": 0.0,
        "effects": effects,
        "cohort": saved["cohort"] and {"group": f"/{saved['cohort']}", "attrs": {}},
        "tables": tables,
        "point": saved["point"] and model(saved["point"]),
        "parts": saved["parts"] and list(map(model, saved["parts"])),
        "components": components,
    }


def _effect(kind: str, formula: str | None, centre: Any, scale: Any) -> dict[str, Any]:
    """Each column was centred and divided by its own scale, which is a diagonal whitening."""
    return {
        "kind": kind,
        "predictors": formula and json.loads(formula),
        "centre": {"values": np.array(centre, float)},
        "whitening": {"values": np.diag(1 / np.array(scale, float))},
        "blocks": {"values": np.arange(len(centre))},
    }


def _record(info: dict[str, Any]) -> dict[str, Any]:
    record = {name: info[name] for name in _SAME_IN_RECORD if name in info}
    if "prior" in info:
        fields = ("prior", "sampling", "prior_only", "diagnostics")
        record["bayesian"] = {name: info[name] for name in fields if name in info}
    return record | {
        "versions": list(info.get("versions", {}).items()),
        "notes": [
            {"text": note.removeprefix(_WARNING), "warning": note.startswith(_WARNING)}
            for note in info.get("notes", ())
        ],
        "by": [info["by"]] if "by" in info else [],
        "noise_corrected": False,
        "resamples": info.get("bootstrap", 0),
        "options": [(name, info[name]) for name in _OPTIONS if name in info],
    }


def _table(name: str, place: Place | None, groups: Mapping[str, xr.Dataset]) -> Place:
    if place is None:
        attrs = {key: np.asarray(each).item() for key, each in groups[f"/{name}"].attrs.items()}
        place = {"group": f"/{name}", "attrs": attrs}
    else:
        place = place | {
            part: {
                variable: (dims, {"values": each["text"]} if "text" in each else each)
                for variable, (dims, each) in place[part].items()
            }
            for part in ("data", "coords")
        }
    return place | {"attrs": {"subsampling_se": 0.0} | place["attrs"]} if name == "loo" else place
