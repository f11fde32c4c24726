import numpy as np
import pytest

import tidyeval_cd as te


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
@pytest.mark.parametrize(("name", "classes"), [("a", 2), ("b", 2), ("c", 3), ("D", 3)])
def test_classes_are_equal_in_size(name, classes, library):
    data = te.datasets.simulated(name, 11, library=library)
    assert type(data).__module__.startswith(library)
    assert np.bincount(np.asarray(data["label"])).tolist() == [11] * classes


def test_a_seed_gives_fresh_points_of_the_same_shape():
    data = te.datasets.simulated("d", random_state=1)
    assert not data.equals(te.datasets.simulated("d"))
    np.testing.assert_allclose(np.hypot(data["x1"], data["x2"]).groupby(data["label"]).mean(), [1, 0.5, 0.8], atol=0.01)


def test_an_unknown_name_lists_the_sets():
    with pytest.raises(te.InputError, match="'a', 'b', 'c', 'd'"):
        te.datasets.simulated("e")
