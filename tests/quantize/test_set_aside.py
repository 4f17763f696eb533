"""The samples that measure fidelity take no part in any fitting."""

import pytest
from nets import read_report, small_cnn


@pytest.mark.parametrize("count, batch, set_aside", [(12, 1, 2), (16, 4, 4), (5, 1, 0)])
def test_changing_them_changes_the_figure_but_not_the_bundle(
    qcc, tmp_path, count, batch, set_aside
):
    model, net = small_cnn(tmp_path)
    samples = net.normal(count, 3, 12, 12)

    def compiled(x):
        bundle = qcc.compile(model, tmp_path / "b", "--batch", batch, calib={"x": x})
        code = (bundle / "net.c").read_bytes() + (bundle / "net.weights").read_bytes()
        return code, read_report(bundle)

    code, report = compiled(samples)
    spared = 0
    for first in range(0, count, batch):
        changed = samples.copy()
        changed[first : first + batch] *= 4
        other_code, other_report = compiled(changed)
        if other_code == code:
            spared += batch
            # They now lie beyond the ranges, and the figure must show that.
            assert other_report["outputs"][0]["sqnr_db"] < report["outputs"][0]["sqnr_db"] - 10
    assert spared == set_aside
    assert report["fidelity_set_aside"] == (set_aside > 0)
    assert report["fidelity_samples"] == (set_aside or count)
