import numpy as np
import polars as pl
import pytest
from scipy import stats

from evalframe._inference.contrast import Contrast
from evalframe._inference.estimate import Better, Estimate
from evalframe._inference.multiplicity import Family, HolmFamilies


def estimate(values, better="higher", error=0.1):
    return Estimate(value=np.array(values), error=error, size=400.0, better=Better.named(better))


def test_independent_sides_add_their_variances():
    sides = estimate([1.0], error=0.3), estimate([0.2], error=0.4)
    contrast = Contrast.independent(*sides, Family(0.95, size=3))
    assert np.ravel(contrast.interval()) == pytest.approx(stats.t.interval(0.95, 399, 0.8, 0.5))
    assert contrast.p_value == pytest.approx([2 * stats.t.sf(1.6, 399)])
    assert contrast.p_adjusted == pytest.approx(3 * contrast.p_value)


@pytest.mark.parametrize(
    ("better", "verdicts"),
    [
        ("higher", ["better", "worse", "worse"]),
        ("lower", ["worse", "better", "better"]),
        ("zero", ["worse", "better", "unclear"]),
        (None, ["higher", "lower", "lower"]),
    ],
)
def test_the_verdict_follows_the_direction(better, verdicts):
    own = estimate([4.0, 0.5, -2.0, 2.1, np.nan], better)
    contrast = Contrast.against_known(own, np.array(2.0), Family(0.95))
    assert contrast.verdict.to_list() == [*verdicts, "unclear", "unclear"]


def test_holm_adjusts_each_family_apart_and_skips_undefined_tests():
    families = HolmFamilies(0.95, keys=pl.DataFrame({"model": list("aaaab")}))
    adjusted = families.adjust(np.array([0.04, 0.01, np.nan, 0.03, 0.02]))
    assert adjusted == pytest.approx([0.06, 0.03, np.nan, 0.06, 0.02], nan_ok=True)
