from riata.study.progress import TimeLeft


def lines_at(times, total):
    said, now = [], [0.0]
    progress = TimeLeft(said.append, lambda: now[0])
    for done, now[0] in enumerate(times):
        progress("Fitting", done, total)
    return said


def test_a_short_run_says_nothing_even_after_compiling():
    assert lines_at([0, 40, *range(41, 65)], 25) == []


def test_a_long_run_gives_the_time_left_once_a_minute():
    assert lines_at(range(0, 301, 30), 10) == [
        f"Fitting: {share}% done, about {minutes} min left." for share, minutes in [(20, 4), (40, 3), (60, 2), (80, 1)]
    ]


def test_a_long_first_step_sets_the_pace():
    assert lines_at([0, 120], 6) == ["Fitting: 17% done, about 10 min left."]
