import numpy as np
import pytest
from hypothesis import given
from point_sets import (
    R_LABELS,
    R_POINTS,
    R_WEIGHTS,
    r_table,
    same_partition,
    seeds,
    weighted_points,
)
from scipy.cluster import hierarchy

import segment


@pytest.mark.parametrize("name", ["diana", "single", "complete", "average"])
@pytest.mark.parametrize("kind", R_WEIGHTS)
def test_the_trees_are_rs(kind, name):
    for k in (3, 12):
        fit = segment.DIANA(k) if name == "diana" else segment.AGNES(k, linkage=name)
        fit.fit(R_POINTS, sample_weight=R_WEIGHTS[kind])
        assert same_partition(fit.labels_, R_LABELS[f"{name}_{kind}_{k}"])
    np.testing.assert_allclose(fit.linkage_[:, 2], r_table("heights")[f"{name}_{kind}"])
    assert hierarchy.is_valid_linkage(fit.linkage_)


@pytest.mark.parametrize("linkage", ["average", "centroid"])
@given(seed=seeds)
def test_agnes_is_scipys_linkage(linkage, seed):
    points, weights = weighted_points(seed)
    fit = segment.AGNES(linkage=linkage)
    np.testing.assert_allclose(fit.fit(points).linkage_, hierarchy.linkage(points, linkage))
    repeated = hierarchy.linkage(points.repeat(weights, axis=0), linkage)
    fit.fit(points, sample_weight=weights)
    np.testing.assert_allclose(fit.linkage_[:, 2], repeated[-29:, 2])


@pytest.mark.parametrize("method", [segment.AGNES, segment.DIANA])
@given(seed=seeds)
def test_cuts_are_scipys(method, seed):
    points, _ = weighted_points(seed)
    by_height = method(height=1.5).fit(points)
    tree = by_height.linkage_
    assert same_partition(by_height.labels_, hierarchy.fcluster(tree, 1.5, "distance"))
    theirs = hierarchy.fcluster(tree, 5, "maxclust")  # fewer than 5 where heights tie
    assert same_partition(method(theirs.max()).fit_predict(points), theirs)


def test_a_height_and_a_count_contradict_each_other():
    with pytest.raises(segment.SettingsError, match="leave out n_clusters"):
        segment.AGNES(3, height=1.0).fit(R_POINTS)
