"""The transaction in an object store, under kills, stalls, races and failed requests."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import pytest

from evalframe import EnvironmentFailure
from evalframe._storage import lease, remote
from evalframe._storage.backend import LOCK
from evalframe._storage.files import open_folder
from evalframe._storage.reading import at_rest
from evalframe._storage.transaction import settled, transaction
from storage.s3_server import refusal

# The second version replaces a file, adds one and removes one.
OLD = {"metrics.parquet": b"old", "curves.parquet": b"old"}
NEW = {"metrics.parquet": b"new", "runs.parquet": b"new"}
NEWEST = dict.fromkeys(NEW, b"newest")


@pytest.fixture(autouse=True)
def _one_request_at_a_time(monkeypatch):
    monkeypatch.setattr(remote, "REQUESTS_AT_ONCE", 1)


def publish(address, files):
    with transaction(open_folder(address)) as changes:
        for name in sorted(OLD | NEW):
            changes.write_bytes(name, files[name]) if name in files else changes.remove(name)


def contents(s3, address):
    return {name: content for name, content in s3.files(address).items() if name != LOCK}


def old_folder(s3):
    address = s3.new_address()
    for name, content in OLD.items():
        s3.put(f"{address}/{name}", content)
    return address


def at_write(number, action):
    """A hook that acts on one of the writes and deletes. `hook.fired` says whether it did."""
    writes = count(1)

    def hook(request, serve):
        if request.method not in ("GET", "HEAD") and next(writes) == number:
            hook.fired = True
            return action(serve)
        return None

    hook.fired = False
    return hook


def test_a_writer_cut_off_at_any_write_is_finished_or_discarded(s3, address, monkeypatch):
    """To the store, a killed process is one whose requests stop."""
    monkeypatch.setattr(lease, "TERM_SECONDS", 0.0)
    outcomes = []
    for number in count(1):
        address, cut = old_folder(s3), at_write(number, lambda _: None)

        def hook(request, serve, cut=cut):
            cut(request, serve)
            return refusal(403, "AccessDenied") if cut.fired else None

        with monkeypatch.context() as patch, s3.hooked(hook), suppress(EnvironmentFailure):
            patch.setattr(lease, "TERM_SECONDS", 60.0)
            publish(address, NEW)
        with settled(open_folder(address)):
            outcomes.append([OLD, NEW].index(contents(s3, address)))
        if not cut.fired:
            break
    assert outcomes == sorted(outcomes)
    assert min(outcomes.count(0), outcomes.count(1)) >= 5


def test_a_write_whose_answer_is_lost_does_no_harm(s3, address):
    def lose_answer(serve):
        serve()
        return refusal(503, "SlowDown")

    for number in count(1):
        address, hook = old_folder(s3), at_write(number, lose_answer)
        with s3.hooked(hook):
            publish(address, NEW)
        assert contents(s3, address) == NEW
        if not hook.fired:
            break
    assert number > 10


def test_a_holder_that_stalls_at_any_write_cannot_undo_its_successor(s3, address, monkeypatch):
    failures = 0
    for number in count(1):
        address = old_folder(s3)

        def overtake(_, address=address):
            with monkeypatch.context() as patch:
                patch.setattr(lease, "TERM_SECONDS", 0.0)
                publish(address, NEWEST)

        with s3.hooked(hook := at_write(number, overtake)):
            try:
                publish(address, NEW)
            except EnvironmentFailure as error:
                failures += "lost its lock" in str(error)
        if not hook.fired:
            break
        visible = {k: v for k, v in contents(s3, address).items() if not k.startswith(".")}
        # Stalled at the first write, it had no lock yet, and simply comes second.
        assert visible == (NEW if number == 1 else NEWEST)
    assert failures >= 8


def test_writers_at_once_take_turns(s3, address):
    def increment(_):
        folder = open_folder(address)
        with transaction(folder) as changes:
            changes.write_bytes("count", (folder.read("count") or b"") + b"+")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(increment, range(4)))
    assert contents(s3, address) == {"count": b"++++"}


def test_a_live_holder_keeps_its_lease_for_longer_than_a_term(s3, address, monkeypatch):
    monkeypatch.setattr(lease, "TERM_SECONDS", 1.5)
    monkeypatch.setattr(lease, "RENEWAL_SECONDS", 0.05)
    with ThreadPoolExecutor(1) as pool, transaction(open_folder(address)) as changes:
        waiter = pool.submit(publish, address, NEW)
        time.sleep(2)
        assert not waiter.done()
        changes.write_bytes("first", b"x")
    waiter.result()
    assert contents(s3, address) == NEW | {"first": b"x"}


def test_a_dead_holder_costs_less_than_two_minutes():
    assert lease.TERM_SECONDS + 2 * lease.POLL_SECONDS < 120


def test_a_server_that_ignores_conditions_is_refused(s3, address):
    def ignore(request, _):
        request.environ.pop("HTTP_IF_NONE_MATCH", None)

    with s3.hooked(ignore), pytest.raises(EnvironmentFailure, match="conditional writes"):
        publish(address, NEW)
    assert contents(s3, address) == {}


def read(address):
    with at_rest(open_folder(address)) as copy:
        return {name: copy.read(name) for name in copy.names()}


def test_a_reader_that_a_run_overtakes_starts_again(s3, address):
    address, once = old_folder(s3), threading.Lock()

    def overtake(request, _):
        if request.path.endswith("curves.parquet") and once.acquire(blocking=False):
            publish(address, NEW)

    with s3.hooked(overtake):
        assert read(address) == NEW


def test_a_reader_finishes_a_half_published_run_or_refuses_it(s3, address):
    def read_only(request, _):
        return None if request.method in ("GET", "HEAD") else refusal(403, "AccessDenied")

    def refuse_one(request, serve):
        return read_only(request, serve) if request.path.endswith("runs.parquet") else None

    address = old_folder(s3)
    with s3.hooked(read_only):
        assert read(address) == OLD
    with s3.hooked(refuse_one), pytest.raises(EnvironmentFailure, match="AccessDenied"):
        publish(address, NEW)
    with s3.hooked(read_only), pytest.raises(EnvironmentFailure, match="only part"):
        read(address)
    assert read(address) == NEW
