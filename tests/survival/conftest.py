from types import SimpleNamespace

import numpy as np
import pytest

from riata.survival.outcome import as_outcome


@pytest.fixture
def cohort():
    """Sixty rows with many ties among their times and risks. The peers' numbers in these tests are for them."""
    i = np.arange(60)
    stop, event = 1.0 + i * 7 % 19, i * 5 % 7 < 4
    start = np.floor(stop * (i % 4) / 5)
    return SimpleNamespace(
        plain=as_outcome(np.column_stack([stop, event])),
        late=as_outcome(np.column_stack([start, stop, event])),
        risk=i * 3 % 11 - stop // 2,
        weights=0.5 + i % 5 / 2,
    )
