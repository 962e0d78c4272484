import importlib.util
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path
from shutil import copytree, ignore_patterns

import pytest

CHECKOUT = Path(__file__).resolve().parents[1]
NOT_SHIPPED = ("tests", "tools", "benchmarks", "docs", "build", "dist")


def product_files():
    folders = [
        path
        for path in CHECKOUT.iterdir()
        if path.name == "assets"
        or ((path / "__init__.py").exists() and path.name not in NOT_SHIPPED)
    ]
    files = [*CHECKOUT.glob("*.py"), *(path for folder in folders for path in folder.rglob("*.*"))]
    return {path.relative_to(CHECKOUT).as_posix() for path in files if path.suffix != ".pyc"}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    pytest.importorskip("setuptools", minversion="77")
    folder = tmp_path_factory.mktemp("wheel")
    skipped = ignore_patterns(".*", "build", "dist", "*.egg-info")
    source = copytree(CHECKOUT, folder / "some-name", ignore=skipped)
    build = "from setuptools.build_meta import build_wheel; build_wheel('..')"
    subprocess.run([sys.executable, "-P", "-c", build], cwd=source, check=True, capture_output=True)
    return zipfile.ZipFile(next(folder.glob("*.whl")))


def test_the_wheel_holds_the_product_and_nothing_else(wheel):
    shipped = {
        name.removeprefix("headfit/") for name in wheel.namelist() if "dist-info" not in name
    }
    assert shipped == product_files() | {"py.typed"}


def test_the_wheel_works_away_from_the_checkout(wheel, tmp_path):
    wheel.extractall(tmp_path)
    script = "import headfit; print(headfit.__file__, len(headfit.load_model().mean) > 1000)"
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert output.strip() == f"{tmp_path / 'headfit' / '__init__.py'} True"


def test_the_zip_holds_the_same():
    spec = importlib.util.spec_from_file_location("build", CHECKOUT / "tools/build_extension.py")
    build = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(build)
    zipped = {path.as_posix() for path in build.package_files()}
    assert zipped == product_files() | {"py.typed", "LICENSE"}


def test_package_and_extension_have_one_version():
    project, manifest = (
        tomllib.loads((CHECKOUT / name).read_text("utf-8"))
        for name in ("pyproject.toml", "blender_manifest.toml")
    )
    assert project["project"]["version"] == manifest["version"]
