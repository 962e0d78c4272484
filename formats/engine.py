"""Registrars made from the installed models, and kept for reuse."""

from functools import lru_cache

from ..core.errors import HeadfitError
from ..core.model.morphable import MorphableModel
from ..core.pipeline import Registrar
from ..core.registration import Registration
from .finder_file import read_finder
from .landmark_models import landmark_models_for
from .models.catalogue import STARTER
from .models.library import find_model, load_model


def load_registrar(model_name: str = STARTER) -> Registrar:
    return _registrar(load_model(model_name))


def registrar_for(registration: Registration) -> Registrar:
    """The registrar of the very model that made this head, whatever it is now called."""
    model = find_model(registration.model_hash)
    if model is None:
        raise HeadfitError(
            f"This head was fitted with the model {registration.model_name!r}, and that version "
            "of it is not installed. Install it, or register the scan again."
        )
    return _registrar(model)


@lru_cache(maxsize=2)
def _registrar(model: MorphableModel) -> Registrar:
    return Registrar(model, read_finder(), landmark_models_for(model))
