import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from tinyrads.estimator import AnomalyDetector
from tinyrads.scoring import score


@parametrize_with_checks([AnomalyDetector(epochs=5)])
def test_conventions(estimator, check):
    check(estimator)


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    speed = rng.uniform(0, 10, 600)
    return pd.DataFrame({"speed": speed, "current": 2 * speed + rng.normal(0, 0.1, 600)})


ODD = pd.DataFrame({"speed": [5, 2, np.nan], "current": [10, 16, 10]})


@pytest.mark.parametrize("int8", [False, True])
def test_a_data_frame_gives_a_model_that_reads_files(frame, tmp_path, int8):
    estimator = AnomalyDetector(epochs=30, int8=int8).fit(frame)
    assert estimator.predict(ODD).tolist() == [1, -1, -1]
    ODD[["current", "speed"]].to_csv(tmp_path / "odd.csv", index=False)
    scores = score(estimator.model_, tmp_path / "odd.csv", int8=int8)["score"]
    np.testing.assert_allclose(scores, -estimator.score_samples(ODD), rtol=1e-3)


def test_in_a_pipeline(frame):
    pipeline = make_pipeline(PCA(), AnomalyDetector(epochs=30)).fit(frame)
    assert pipeline.predict(ODD[:2]).tolist() == [1, -1]


def test_a_wrong_parameter_is_a_value_error(frame):
    with pytest.raises(ValueError, match="contamination"):
        AnomalyDetector(contamination=0.9).fit(frame)
