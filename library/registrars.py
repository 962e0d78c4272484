"""Registrars made from the installed models, and kept for reuse."""

from functools import lru_cache

from ..core.model.morphable import MorphableModel
from ..core.pipeline import Registrar
from ..core.registration import Registration
from ..formats.detector_file import read_detector
from ..formats.localisers_file import read_localisers
from .catalogue import STARTER
from .models import load_model, model_for


def load_registrar(model_name: str = STARTER) -> Registrar:
    return _registrar(load_model(model_name))


def registrar_for(registration: Registration) -> Registrar:
    return _registrar(model_for(registration))


@lru_cache(maxsize=2)
def _registrar(model: MorphableModel) -> Registrar:
    return Registrar(model, read_detector(), read_localisers())
