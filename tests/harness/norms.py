"""Facial distances of adults of European ancestry at 25, in mm (Weinberg et al. 2016)."""

from typing import NamedTuple


class Norm(NamedTuple):
    """A distance between two anthropometric points: (mean, standard deviation) by sex."""

    points: tuple[str, str]
    men: tuple[float, float]
    women: tuple[float, float]

    @property
    def pooled(self) -> tuple[float, float]:
        """The mean and standard deviation of as many men as women."""
        (men, men_sd), (women, women_sd) = self.men, self.women
        variance = (men_sd**2 + women_sd**2) / 2 + ((men - women) / 2) ** 2
        return (men + women) / 2, variance**0.5


NORMS = {
    "ex-ex": Norm(("ex_right", "ex_left"), (88.9, 4.1), (85.6, 3.8)),
    "en-en": Norm(("en_right", "en_left"), (32.7, 2.9), (31.5, 2.7)),
    "ex-en": Norm(("ex_left", "en_left"), (28.7, 1.9), (27.8, 2.0)),
    "al-al": Norm(("al_right", "al_left"), (35.9, 2.6), (32.7, 2.3)),
    "sbal-sbal": Norm(("sbal_right", "sbal_left"), (19.2, 2.6), (17.5, 2.3)),
    "n-sn": Norm(("n", "sn"), (56.7, 3.9), (54.5, 3.6)),
    "n-prn": Norm(("n", "prn"), (49.6, 3.9), (47.1, 3.4)),
    "sn-prn": Norm(("sn", "prn"), (20.9, 2.0), (20.0, 1.8)),
    "ch-ch": Norm(("ch_right", "ch_left"), (50.1, 3.8), (47.9, 3.5)),
    "cph-cph": Norm(("cph_right", "cph_left"), (13.1, 1.7), (11.8, 1.7)),
    "sn-ls": Norm(("sn", "ls"), (16.3, 2.5), (14.0, 2.4)),
    "sn-sto": Norm(("sn", "sto"), (22.6, 2.5), (20.3, 2.4)),
    "ls-sto": Norm(("ls", "sto"), (7.6, 1.6), (7.4, 1.4)),
    "sto-li": Norm(("sto", "li"), (8.7, 2.1), (8.6, 1.7)),
    "n-gn": Norm(("n", "gn"), (126.6, 6.6), (118.0, 5.8)),
    "zy-zy": Norm(("zy_right", "zy_left"), (137.1, 6.3), (130.1, 5.3)),
    "go-go": Norm(("go_right", "go_left"), (103.7, 7.1), (97.0, 6.5)),
}
