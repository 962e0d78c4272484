"""Enables Headfit in this Blender: the zip that HEADFIT_ZIP names, or else the checkout itself.

Afterwards `import headfit` gives the very modules that Blender loaded.
"""

import os
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
REPOSITORY = "bl_ext.user_default"
MODULE = f"{REPOSITORY}.headfit"


class _Alias:
    def find_spec(self, name, path, target=None):
        return ModuleSpec(name, self) if name.partition(".")[0] == "headfit" else None

    def create_module(self, spec):
        return None

    def exec_module(self, module):
        sys.modules[module.__name__] = import_module(f"{REPOSITORY}.{module.__name__}")


def install():
    assert os.environ.get("BLENDER_USER_RESOURCES"), "refusing to install in the user's profile"
    import bpy

    if archive := os.environ.get("HEADFIT_ZIP"):
        bpy.ops.extensions.package_install_files(
            filepath=str(Path(archive).resolve()), repo="user_default", enable_on_install=True
        )
    else:
        folder = bpy.utils.user_resource("EXTENSIONS", path="user_default", create=True)
        Path(folder, "headfit").symlink_to(CHECKOUT, target_is_directory=True)
        bpy.ops.preferences.addon_enable(module=MODULE)
    assert MODULE in bpy.context.preferences.addons, "Headfit could not be enabled"


def enable():
    install()
    sys.meta_path.insert(0, _Alias())


def disable():
    """Blender 4.5 hangs at exit if anything is left registered."""
    import bpy

    bpy.ops.preferences.addon_disable(module=MODULE)
