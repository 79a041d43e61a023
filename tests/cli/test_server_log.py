import logging

from stanchion.cli.display.server_log import _Repeats


def test_a_recurring_warning_is_shown_every_ten_seconds_and_the_apps_own_always():
    repeats = _Repeats()

    def is_shown(second, message="The database is away.", name="stanchion.worker", level=logging.WARNING):
        line = {"name": name, "msg": message, "levelno": level, "created": 1000 + second}
        return repeats.filter(logging.makeLogRecord(line))

    assert [second for second in range(25) if is_shown(second)] == [0, 10, 20]
    assert is_shown(25, "Temporal is away.") and is_shown(25, name="app") and is_shown(25, level=logging.ERROR)


def test_the_retries_of_all_of_temporals_pollers_count_as_one_warning():
    repeats = _Repeats()

    def is_shown(second, message):
        line = {"name": "temporalio-sdk_core", "msg": message, "levelno": logging.ERROR, "created": 1000 + second}
        return repeats.filter(logging.makeLogRecord(line))

    retries = [f"gRPC call poll_{number} retried {number} times" for number in range(25)]
    assert [second for second, message in enumerate(retries) if is_shown(second, message)] == [0, 10, 20]
    assert is_shown(25, "Worker failed") and is_shown(25, "Worker failed")
