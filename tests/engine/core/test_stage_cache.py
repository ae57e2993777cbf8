import weakref

import pytest

from engine.core.stage_cache import Keyed, StageCache


class Result:
    """A stage whose every call returns a distinct object that can be weakly referenced."""

    def __init__(self, *arguments):
        self.arguments = arguments


class OtherResult(Result):
    pass


def compute_in_scope(cache, scope_key, *values):
    with cache.open_scope(scope_key) as scope:
        return [scope.compute(Result, value) for value in values]


def fail_in_scope(cache, scope_key, value):
    """Compute one result in a scope that raises, and return a weak reference to it."""
    try:
        with cache.open_scope(scope_key) as scope:
            reference = weakref.ref(scope.compute(Result, value))
            raise LookupError
    except LookupError:
        return reference


def test_compute_reuses_the_result_for_equal_unhashable_arguments():
    cache = StageCache()
    result = cache.compute(Result, {"a": 1}, [2])
    assert result.arguments == ({"a": 1}, [2])
    assert cache.compute(Result, {"a": 1}, [2]) is result
    assert cache.compute(Result, {"a": 1}, [3]).arguments == ({"a": 1}, [3])


def test_compute_keeps_only_the_latest_result_of_each_stage():
    cache = StageCache()
    reference = weakref.ref(cache.compute(Result, 1))
    other_result = cache.compute(OtherResult, 1)
    assert reference() is not None
    cache.compute(Result, 2)
    assert reference() is None
    assert cache.compute(OtherResult, 1) is other_result


def test_compute_keeps_the_previous_result_and_retries_after_an_exception():
    calls = []

    def invert(value):
        calls.append(value)
        return 1 / value

    cache = StageCache()
    cache.compute(invert, 2)
    for _attempt in range(2):
        with pytest.raises(ZeroDivisionError):
            cache.compute(invert, 0)
    assert cache.compute(invert, 2) == 0.5
    assert calls == [2, 0, 0]


def test_scope_keeps_the_results_that_it_used_and_drops_the_others():
    cache = StageCache()
    first, second = map(weakref.ref, compute_in_scope(cache, "a", 1, 2))
    results = compute_in_scope(cache, "a", 2, 3, 3)
    assert first() is None
    assert results[0] is second()
    assert results[1] is results[2]


def test_scope_distinguishes_stages_with_equal_arguments():
    with StageCache().open_scope("a") as scope:
        scope.compute(Result, 1)
        assert type(scope.compute(OtherResult, 1)) is OtherResult


def test_shared_result_lives_until_its_last_scope_is_dropped():
    cache = StageCache()
    reference = weakref.ref(compute_in_scope(cache, "a", 1)[0])
    assert compute_in_scope(cache, "b", 1) == [reference()]
    cache.retain_scopes({"b"})
    assert reference() is not None
    cache.retain_scopes({"a"})
    assert reference() is None


def test_failed_scope_keeps_the_previous_results_and_its_own_for_a_retry():
    cache = StageCache()
    completed = weakref.ref(compute_in_scope(cache, "a", 1)[0])
    partial = fail_in_scope(cache, "a", 2)
    assert cache.list_arguments(Result) == [(1,)]
    assert cache.list_arguments(Result, include_failed=True) == [(1,), (2,)]
    assert cache.list_arguments(OtherResult, include_failed=True) == []
    assert compute_in_scope(cache, "a", 1, 2) == [completed(), partial()]


@pytest.mark.parametrize(
    "end_attempt",
    [
        lambda cache: fail_in_scope(cache, "a", 2),
        lambda cache: compute_in_scope(cache, "a", 2),
        lambda cache: cache.retain_scopes(()),
    ],
    ids=["next_failure", "next_success", "retain_scopes"],
)
def test_results_of_a_failed_scope_are_dropped(end_attempt):
    cache = StageCache()
    partial = fail_in_scope(cache, "a", 1)
    assert partial() is not None
    end_attempt(cache)
    assert partial() is None


def test_keyed_argument_is_compared_by_key_alone():
    results = compute_in_scope(StageCache(), "a", Keyed(1, [1]), Keyed(1, [2]), Keyed(2, [1]))
    assert results[0] is results[1]
    assert results[0] is not results[2]
