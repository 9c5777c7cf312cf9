import errno
import json
import pickle
from dataclasses import replace
from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from saved.make import NUTS, figures, recipes

import bayesresid as br
from bayesresid.results.checksum import checksum
from bayesresid.results.result import KINDS

FOLDER = Path(__file__).parents[1] / "saved"
SAVED = sorted(FOLDER.glob("version-*/*.nc"))
RECIPES = recipes()
#: The features that the other kinds' files, once loaded and saved again, would not cover.
FEATURES = ("shape", "random", "growth", "onset-counts", "delayed-entry", "kaplan-meier", "causes")


def assert_same(one, other):
    assert (type(one), one.method, one.start) == (type(other), other.method, other.start)
    assert one.record == other.record
    assert one.cohort.fingerprint == other.cohort.fingerprint
    np.testing.assert_equal(figures(one), figures(other))
    assert list(one.tables) == list(other.tables)
    for name in one.tables:
        xr.testing.assert_identical(one.tables[name], other.tables[name])
    assert list(one.components) == list(other.components)
    for name in one.components:
        assert_same(one.components[name], other.components[name])


@pytest.mark.parametrize("path", SAVED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_files_of_every_released_format_give_the_same_curves(path, tmp_path):
    result = br.load(path)
    found, expected = figures(result), json.loads(path.with_suffix(".json").read_text())
    assert found.keys() == expected.keys()
    for name in expected:
        np.testing.assert_allclose(found[name], expected[name], rtol=1e-7, err_msg=name)
    result.save(tmp_path / "again.nc")
    again = br.load(tmp_path / "again.nc")
    assert_same(result, again)
    assert repr(again) == repr(result)
    assert again.check().equals(result.check())


def test_every_kind_of_result_is_tried():
    kinds = {br.load(path).kind for path in SAVED}
    assert kinds | (KINDS.keys() & set(FEATURES)) == KINDS.keys()


def test_a_version_1_file_has_the_record_and_the_tables_of_a_new_fit():
    old = {path.stem: br.load(path) for path in SAVED if path.parent.name == "version-1"}
    record = old["regression"].record
    assert (record.bayesian.prior.roughness, record.bayesian.sampling.draws) == (0.75, 50)
    assert [each.warning for each in record.notes] == [True]
    assert old["regression"].warnings[0].startswith("Warning: the chains for weibull")
    assert dict(record.versions)["bayesresid"]
    assert "shape" in old["regression"].idata["posterior"]
    assert "log_prior" in old["regression"].idata
    assert dict(old["frequentist-stack"].record.options)["folds"] == 5
    assert (old["npmle"].record.resamples, old["groups"].record.by) == (10, ("sex",))
    assert not old["npmle"].record.smoothed_bootstrap
    assert old["survey-people"].cohort.cluster is None
    table = br.compare({name: old[name] for name in ("stack", "mixture", "groups", "regression")})
    pooled = sum(each.elpd for each in old["groups"].loo().values())
    assert table.loc["groups", "elpd"] == pytest.approx(pooled)


@pytest.mark.parametrize("name", FEATURES)
def test_each_feature_comes_back_whole(name, tmp_path):
    result = RECIPES[name]()
    result.save(tmp_path / "fit.nc")
    loaded = br.load(tmp_path / "fit.nc")
    assert_same(result, loaded)
    assert repr(loaded) == repr(result)
    assert_same(result, pickle.loads(pickle.dumps(result)))


@pytest.fixture(scope="module")
def fit():
    time = br.simulate(br.Weibull(2, 2), 90, random_seed=1).time
    site = np.array(["Nord/Süd", "Nord Süd", "東"])[np.arange(90) % 3]
    cohort = br.Cohort(time, True, unit="années", covariates={"site": site})
    prior = br.Prior(mean=(1, np.float32(9)), concentration={"gamma": np.int64(2)})
    return br.fit(cohort, ["weibull", "gamma"], by="site", prior=prior, **NUTS)


def test_other_programs_open_each_posterior(fit, tmp_path):
    path = tmp_path / "new folder" / "fit.nc"
    fit.save(path)
    assert_same(fit, br.load(path))
    for label, node in {"Nord Süd": "Nord_S_d", "Nord/Süd": "Nord_S_d_", "東": "group"}.items():
        opened = az.from_netcdf(path, group=f"groups/{node}/families/gamma")
        own = fit.components[label].components["gamma"]
        assert opened["posterior"].to_dataset().equals(own.tables["posterior"])
    stack = fit.components["東"]
    stack.save(tmp_path / "stack.nc")
    found = az.summary(az.from_netcdf(tmp_path / "stack.nc"), "weights", round_to="none")
    np.testing.assert_allclose(found["mean"], stack.weights()["estimate"])


def test_only_the_columns_that_a_result_reads_are_saved(tmp_path):
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"t": rng.weibull(2, 60), "age": rng.normal(size=60)})
    table["surname"], table["record"] = [f"Person{k}" for k in range(60)], rng.random(60)
    table["ward"] = pd.Categorical(["a", "b"] * 29 + ["Hospice"] * 2)
    table["home"] = [f"Street{k // 2}" for k in range(60)]
    kept = table.iloc[:58].set_index("surname", drop=False)
    cohort = br.Cohort(kept["t"], True, clusters=kept["home"], covariates=kept)
    result = br.baselines.mle(cohort, formula="age", by="ward", bootstrap=0)
    for each, columns in [(result, ["age", "ward"]), (result.components["a"], ["age"])]:
        each.save(tmp_path / "fit.nc", overwrite=True)
        loaded, content = br.load(tmp_path / "fit.nc"), (tmp_path / "fit.nc").read_bytes()
        assert loaded.cohort.covariate_names == columns
        assert_same(each, loaded)
        secrets = [b"surname", b"Person", b"Street", b"Hospice"]
        assert not [
            x
            for x in [*secrets, *map(np.float64.tobytes, kept["record"].to_numpy())]
            if x in content
        ]
        assert kept["age"].iloc[0].tobytes() in content


def test_damage_anywhere_is_refused(fit, tmp_path):
    path = tmp_path / "fit.nc"
    fit.components["東"].save(path)
    whole = path.read_bytes()
    places = [*range(0, len(whole), 997), whole.index(b"random_seed"), *range(-90, 0, 7)]
    damaged = [whole[:k] + bytes([whole[k] ^ 1]) + whole[k:][1:] for k in places]
    damaged += [whole[:k] + bytes(4096) + whole[k + 4096 :] for k in range(0, len(whole), 4096)]
    damaged += [whole[:-1], whole[:-83], whole[:5000], whole + b"\n"]
    for content in damaged:
        path.write_bytes(content)
        with pytest.raises(br.DataError, match="damaged"):
            br.load(path)


def test_a_record_without_later_fields_takes_their_defaults(fit, tmp_path):
    result, path = fit.components["東"].components["gamma"], tmp_path / "fit.nc"
    result.save(path)
    tree = xr.load_datatree(path, engine="h5netcdf")
    saved = json.loads(tree["bayesresid"].attrs["result"])
    assert saved["record"].pop("noise_corrected")
    tree["bayesresid"].attrs["result"] = json.dumps(saved)
    content = bytes(tree.to_netcdf(engine="h5netcdf"))
    path.write_bytes(content + checksum(content))
    assert br.load(path).record == replace(result.record, noise_corrected=False)


def test_an_earlier_file_survives_a_refusal_and_a_full_disk(fit, tmp_path, monkeypatch):
    path = tmp_path / "fit.nc"
    path.write_text("earlier")
    with pytest.raises(br.DataError, match="already exists"):
        fit.save(path)

    def fill_disk(self, content):
        self.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(Path, "write_bytes", fill_disk)
        fit.save(path, overwrite=True)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["earlier"]
    fit.save(path, overwrite=True)
    assert br.load(path).method == fit.method


def test_other_files_are_refused_with_the_cause(tmp_path):
    (tmp_path / "cut.nc").write_bytes(SAVED[0].read_bytes()[:5000])
    (tmp_path / "text.nc").write_text("time,event\n1,1\n")
    (tmp_path / "empty.nc").write_text("")
    xr.Dataset({"x": 1}).to_netcdf(tmp_path / "other.nc", engine="h5netcdf")
    xr.Dataset(attrs={"bayesresid_format": 99}).to_netcdf(tmp_path / "later.nc", engine="h5netcdf")
    causes = {
        "none": "no file",
        "cut": "damaged",
        "text": "not a saved",
        "empty": "not a saved",
        "other": "not one that",
        "later": "Upgrade",
    }
    for name, cause in causes.items():
        with pytest.raises(br.DataError, match=cause):
            br.load(tmp_path / f"{name}.nc")
