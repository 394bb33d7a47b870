"""What an editable install would do for the Windows Python, which runs this at its start."""

import os
import site
import sys
from importlib.machinery import ModuleSpec
from pathlib import Path


class SchemaFinder:
    """pyproject.toml makes the folder `schemas` a package within plugin_loom."""

    @staticmethod
    def find_spec(name, path, target=None):
        if name != "plugin_loom.schemas":
            return None
        spec = ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations.append(str(Path(__file__).parents[3] / "schemas"))
        return spec


sys.meta_path.append(SchemaFinder)
# On PYTHONPATH, the .pth files that pywin32 needs would not be read.
site.addsitedir(os.environ["LOOM_TEST_PACKAGES"])
