import pytest

from glaucolab.tracking.location import embedded_database, store_uri, without_passwords


@pytest.mark.parametrize(
    "uri",
    [
        "http://ana:s3cret@127.0.0.1:5000",
        "postgresql+psycopg2://ana:s3cret@s3cret/s3cret@127.0.0.1/mlflow",
        "postgresql://127.0.0.1/mlflow?user=ana&password=s3cret",
    ],
)
def test_a_password_is_masked_and_the_rest_kept(uri):
    masked = without_passwords(f"The store at {uri} failed")
    assert "s3cret" not in masked
    assert all(word in masked for word in ("ana", "127.0.0.1", "failed"))


def test_the_default_store_is_under_the_working_directory(tmp_path, monkeypatch):
    (folder := tmp_path / "my study? 100%").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", store_uri())
    monkeypatch.chdir(tmp_path)
    assert embedded_database() == folder / "mlruns/mlflow.db"
