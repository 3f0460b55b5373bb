import os
import subprocess
import sys
from pathlib import Path

import pytest

from phenotree.runner.launcher import _SERVER_SETTINGS
from phenotree.runner.steps import Step

COUNT_THREADS = """
import sys, psutil
from phenotree.runner.forking import _preload
_preload(sys.argv[1:])
print(psutil.Process().num_threads(), "statsmodels" in sys.modules)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks kernels")
def test_no_library_that_the_notebooks_use_starts_a_thread_before_the_fork():
    notebooks = Path(__file__).parents[2].glob("notebooks/*/*.ipynb")
    names = {name for path in notebooks for name in Step(path, {}, "").imports}
    # OpenBLAS stops its own threads for a fork.
    env = os.environ | _SERVER_SETTINGS | {"OPENBLAS_NUM_THREADS": "1"}
    output = subprocess.check_output([sys.executable, "-c", COUNT_THREADS, *names], env=env)
    assert output.split() == [b"1", b"True"]
