"""Registrars made from the installed models, and kept for reuse."""

from functools import lru_cache

from ..core.model.morphable import MorphableModel
from ..core.pipeline import Registrar
from ..core.registration import Registration
from ..formats.finder_file import read_finder
from .catalogue import STARTER
from .landmark_models import landmark_models_for
from .models import load_model, model_for


def load_registrar(model_name: str = STARTER) -> Registrar:
    return _registrar(load_model(model_name))


def registrar_for(registration: Registration) -> Registrar:
    return _registrar(model_for(registration))


@lru_cache(maxsize=2)
def _registrar(model: MorphableModel) -> Registrar:
    return Registrar(model, read_finder(), landmark_models_for(model))
