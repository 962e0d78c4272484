"""What a user can choose about a registration."""

from dataclasses import dataclass
from typing import Literal

from .errors import HeadfitError
from .units import MILLIMETRES_PER


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Choices for one registration.

    expression: "neutral" holds the expression at zero.
    detail: 0 keeps the head smooth; 1 follows every wrinkle, and the scanner's noise.
    follow_hair: let hair and hats pull the scalp.
    ignore_colour: go by shape alone, whatever colour and transparency the scan has.
    landmark_method: "paper" gives the localiser of Guan et al. alone.
    unit: the scan's unit, only if the user stated or confirmed it.
    """

    expression: Literal["auto", "neutral"] = "auto"
    detail: float = 0.5
    follow_hair: bool = False
    ignore_colour: bool = False
    landmark_method: Literal["best", "paper"] = "best"
    unit: str | None = None

    def __post_init__(self) -> None:
        choices = {
            "expression": ("auto", "neutral"),
            "landmark_method": ("best", "paper"),
            "unit": (*MILLIMETRES_PER, None),
        }
        for name, allowed in choices.items():
            if (value := getattr(self, name)) not in allowed:
                listed = ", ".join(filter(None, allowed))
                raise HeadfitError(f"Unknown {name} {value!r}. Use one of: {listed}.")
        if not 0 <= self.detail <= 1:
            raise HeadfitError(f"Detail is {self.detail}. Use a value from 0 to 1.")
