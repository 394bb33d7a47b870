"""Adds the packages that setup.sh installed. On PYTHONPATH their .pth files, which pywin32 needs, would not be read."""

import os
import site

site.addsitedir(os.environ["LOOM_TEST_PACKAGES"])
