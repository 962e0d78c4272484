"""Train the shipped localisers of Guan et al. Run it whenever the starter's landmarks change."""

from tqdm import tqdm

from headfit.core.training.localisers import train_localisers
from headfit.formats.localisers_file import SHIPPED, write_localisers
from headfit.library.models import load_model


def main() -> None:
    with tqdm(total=1.0, bar_format="{l_bar}{bar}|", disable=None) as bar:

        def show(share: float) -> None:
            bar.update(share - bar.n)

        write_localisers(SHIPPED, train_localisers(load_model(), show))
    print(f"Wrote {SHIPPED}")


if __name__ == "__main__":
    main()
