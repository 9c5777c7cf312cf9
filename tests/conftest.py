from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    """The folder of other people's data, which is not part of the repository."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data sets are not beside this checkout, in ../shared/data")
    return folder
