import operator
import time
from functools import partial

import pytest

from riata.blocks.running import Task, run_tasks
from riata.errors import InputError
from riata.runtime.threads import limited_threads


def fail(number, _):
    time.sleep(0.1 * (number == 1))
    if number:
        raise InputError(f"task {number}")


def test_the_error_is_the_first_tasks_however_slow_it_is():
    with limited_threads(3), pytest.raises(InputError, match="task 1"):
        run_tasks([Task(partial(fail, number), {}) for number in range(4)], None, operator.add)
