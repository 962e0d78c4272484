from dataclasses import replace

import numpy as np
import pytest

from headfit.core.model.landmarks import PAPER
from headfit.formats.landmark_models_file import (
    LANDMARK_MODELS_FORMAT,
    read_landmark_models,
    write_landmark_models,
)
from headfit.library import landmark_models
from headfit.library.landmark_models import (
    SHIPPED,
    cache_path,
    fingerprint,
    landmark_models_for,
)
from headfit.library.models import load_model


def test_the_shipped_models_were_trained_on_this_starter():
    with LANDMARK_MODELS_FORMAT.reading_header(SHIPPED) as header:
        assert header["fingerprint"] == fingerprint(load_model())


def test_a_file_is_rewritten_unchanged(tmp_path):
    first, second = tmp_path / "first.npz", tmp_path / "second.npz"
    write_landmark_models(first, "starter", shipped := read_landmark_models(SHIPPED))
    write_landmark_models(second, "starter", again := read_landmark_models(first))
    assert first.read_bytes() == second.read_bytes()
    assert all(map(np.array_equal, shipped.regressor.maps, again.regressor.maps))


@pytest.fixture
def trainings(monkeypatch, tmp_path):
    """The models that training was asked for. Training itself is tested with the core."""
    asked = []

    def train(model, progress):
        asked.append(model)
        progress(0.5)
        return read_landmark_models(SHIPPED)

    monkeypatch.setenv("HEADFIT_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(landmark_models, "train_landmark_models", train)
    return asked


def test_a_model_is_trained_once_and_again_if_its_file_or_landmarks_change(trainings):
    model, messages = replace(load_model(), name="other"), []
    landmark_models_for(model, lambda _, text: messages.append(text))
    landmark_models_for(replace(model, name="renamed"))
    assert (len(trainings), messages) == (1, ["Training landmarks for other"])
    cache_path(model).write_bytes(b"cut short")
    landmark_models_for(model)
    paper = model.landmark_sets[PAPER]
    moved = {**model.landmark_sets, PAPER: replace(paper, spots=paper.spots[::-1])}
    landmark_models_for(replace(model, landmark_sets=moved))
    assert len(trainings) == 3


def test_an_unwritable_home_still_gives_models(trainings, tmp_path):
    (tmp_path / "home").write_text("a file, not a folder")
    assert PAPER in landmark_models_for(replace(load_model(), name="other")).localisers
