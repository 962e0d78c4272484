"""Train the starter's landmark models. Run it whenever the starter or its landmarks change."""

import argparse

from tqdm import tqdm

from headfit.core.training.landmark_models import train_landmark_models
from headfit.formats.landmark_models_file import write_landmark_models
from headfit.library.landmark_models import SHIPPED, fingerprint
from headfit.library.models import load_model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scans", type=int, default=700, help="how many to simulate")
    scans = parser.parse_args().scans
    model = load_model()
    with tqdm(total=1.0, bar_format="{l_bar}{bar}|", disable=None) as bar:

        def show(share: float) -> None:
            bar.update(share - bar.n)

        write_landmark_models(
            SHIPPED, fingerprint(model), train_landmark_models(model, show, scans)
        )
    print(f"Wrote {SHIPPED}")


if __name__ == "__main__":
    main()
