import runpy

import pytest
import scipy

from riata.linear import blas


def test_a_scipy_with_64_bit_blas_integers_is_refused(monkeypatch):
    monkeypatch.setattr(scipy, "show_config", lambda _: {"Build Dependencies": {"blas": {"cython blas ilp64": True}}})
    with pytest.raises(ImportError, match=r"64-bit integers.*Install SciPy's usual build"):
        runpy.run_path(blas.__file__)
