import errno
import json
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from saved.make import figures

import bayesresid as br
from bayesresid.results.result import KINDS

SAVED = sorted((Path(__file__).parents[1] / "saved").glob("version-*/*.nc"))


@pytest.mark.parametrize("path", SAVED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_files_of_every_released_format_give_the_same_curves(path, tmp_path):
    result = br.load(path)
    found, expected = figures(result), json.loads(path.with_suffix(".json").read_text())
    assert found.keys() == expected.keys()
    for name in expected:
        np.testing.assert_allclose(found[name], expected[name], rtol=1e-7, err_msg=name)
    result.save(tmp_path / "again.nc")
    assert repr(br.load(tmp_path / "again.nc")) == repr(result)


def test_every_kind_of_result_has_a_saved_file():
    assert {br.load(path).kind for path in SAVED} == KINDS.keys()


@pytest.fixture(scope="module")
def fit():
    cohort = br.simulate(br.Weibull(2, 2), 100, censoring=0.3, unit="années", random_seed=1)
    return br.fit(cohort, ["weibull", "gamma"], draws=200, chains=2, random_seed=1)


def test_a_fit_comes_back_whole(fit, tmp_path):
    fit.save(tmp_path / "new folder" / "fit.nc")
    loaded = br.load(tmp_path / "new folder" / "fit.nc")
    assert loaded.cohort.fingerprint == fit.cohort.fingerprint
    for one, other in [
        (fit, loaded),
        *zip(fit.components.values(), loaded.components.values(), strict=True),
    ]:
        assert repr(other) == repr(one)
        assert other.survival().equals(one.survival())
        assert other.idata.equals(one.idata)
        assert other.loo().elpd == one.loo().elpd
        assert other.diagnostics().equals(one.diagnostics())
    assert loaded.check().equals(fit.check())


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


def test_other_files_are_refused_with_the_cause(fit, tmp_path):
    fit.save(tmp_path / "whole.nc")
    (tmp_path / "cut.nc").write_bytes((tmp_path / "whole.nc").read_bytes()[:5000])
    (tmp_path / "text.nc").write_text("time,event\n1,1\n")
    xr.Dataset({"x": 1}).to_netcdf(tmp_path / "other.nc", engine="h5netcdf")
    xr.Dataset(attrs={"bayesresid_format": 99}).to_netcdf(tmp_path / "later.nc", engine="h5netcdf")
    causes = {
        "none": "no file",
        "cut": "damaged",
        "text": "not a saved",
        "other": "not one that",
        "later": "Upgrade",
    }
    for name, cause in causes.items():
        with pytest.raises(br.DataError, match=cause):
            br.load(tmp_path / f"{name}.nc")
