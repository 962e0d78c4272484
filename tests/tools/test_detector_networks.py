"""The numpy networks compute what PyTorch trained."""

import numpy as np
import pytest

torch = pytest.importorskip("torch", reason="needs the `train` dependency group")


def both(name, size):
    from headfit.tools.train_detector_lessons import LESSONS

    torch.manual_seed(0)
    network, images = LESSONS[name].make(), torch.randn(2, size, size, 8)
    with torch.no_grad():
        for parameter in network.parameters():
            parameter += 0.02 * torch.randn_like(parameter)
        network(images)  # gives batch normalisation something to fold in
        outputs = [output[0].numpy() for output in network.eval()(images)]
    return network.exported(), images[0].numpy(), outputs


def test_finder():
    network, image, (cells,) = both("finder", 40)
    np.testing.assert_allclose(network.cells(image), cells, atol=1e-3)


def test_skin():
    network, image, (mask,) = both("skin", 32)
    np.testing.assert_allclose(network.mask(image), mask, atol=1e-3)


def test_reader():
    network, image, (_, points, log_sigma, visible, whole) = both("front", 48)
    reading = network.read(image)
    np.testing.assert_allclose(reading.points, points, atol=1e-2)
    np.testing.assert_allclose(np.log(reading.sigma), log_sigma, atol=1e-3)
    np.testing.assert_allclose(reading.visible, visible, atol=1e-3)
    np.testing.assert_allclose(reading.whole, whole, atol=1e-3)
