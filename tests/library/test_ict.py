import zipfile

import numpy as np
import pytest
from harness.model_checks import check_anatomy, norm_scores

from headfit.core.errors import HeadfitError
from headfit.core.model.arkit import ARKIT_NAMES
from headfit.library.downloads import DOWNLOADS
from headfit.library.importing import import_model


@pytest.fixture(scope="module")
def ict(shared):
    archive = shared / "data/ict-facekit.tar.xz"
    return import_model(archive, "ict", ict_digest=DOWNLOADS["ict"].ict_digest)


def test_it_is_the_same_model_everywhere(ict):
    assert ict.content_hash.startswith("f0c19b15aceea589")
    assert ict.identity.shape == (100, 22991, 3)
    assert set(ARKIT_NAMES) - set(ict.expression_names) == {"tongueOut"}


def test_its_regions_and_sides_are_anatomical(ict):
    check_anatomy(ict)


def test_only_its_jaw_width_is_off_the_norms(ict):
    assert [name for name, score in norm_scores(ict).items() if np.abs(score) > 2] == ["go-go"]


@pytest.mark.parametrize(("digest", "cause"), [(None, "cut short"), ("0" * 64, "checksum")])
def test_an_incomplete_copy_is_refused(tmp_path, digest, cause):
    with zipfile.ZipFile(path := tmp_path / "ict.zip", "w") as archive:
        archive.writestr("top/FaceXModel/generic_neutral_mesh.obj", "v 0 0 0\n")
        index = f'{{"idx_to_landmark_verts": {list(range(68))}}}'
        archive.writestr("top/FaceXModel/vertex_indices.json", index)
    with pytest.raises(HeadfitError, match=cause):
        import_model(path, "ict", ict_digest=digest)
