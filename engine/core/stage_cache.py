"""Memoizes pure functions by their arguments, so that nothing is invalidated by hand.

A stage is a module-level function that reads nothing but its arguments. Exceptions are not cached.
"""

from collections.abc import Callable, Container, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, cast

type _Stage = Callable[..., Any]
type _Arguments = tuple[Any, ...]
type _Results = dict[tuple[_Stage, _Arguments], Any]


@dataclass(frozen=True)
class Keyed[Value]:
    """A stage argument that is compared and hashed by `key`, which must determine `value`."""

    key: Hashable
    value: Value = field(compare=False)


class StageScope:
    """Records the results that one `StageCache.open_scope` block uses."""

    def __init__(self, cached_results: Sequence[Mapping[tuple[_Stage, _Arguments], Any]]) -> None:
        self.results: _Results = {}
        self._cached_results = (self.results, *cached_results)

    def compute[*Arguments, Result](
        self, stage: Callable[[*Arguments], Result], *arguments: *Arguments
    ) -> Result:
        """Return `stage(*arguments)`, from any scope that holds it. Arguments must be hashable."""
        call = stage, arguments
        for results in self._cached_results:
            if call in results:
                result = cast(Result, results[call])
                break
        else:
            result = stage(*arguments)
        self.results[call] = result
        return result


class StageCache:
    """Holds the latest result of each stage, or any number of results per stage in scopes."""

    def __init__(self) -> None:
        self._latest_entries: dict[_Stage, tuple[_Arguments, Any]] = {}
        self._completed_scopes: dict[Hashable, _Results] = {}
        self._failed_scopes: dict[Hashable, _Results] = {}

    def compute[*Arguments, Result](
        self, stage: Callable[[*Arguments], Result], *arguments: *Arguments
    ) -> Result:
        """Return `stage(*arguments)`, and keep it as the only result of `stage`.

        Arguments are compared with `==`, and need not be hashable.
        """
        entry = self._latest_entries.get(stage)
        if entry is None or entry[0] != arguments:
            entry = self._latest_entries[stage] = arguments, stage(*arguments)
        return cast(Result, entry[1])

    @contextmanager
    def open_scope(self, scope_key: Hashable) -> Iterator[StageScope]:
        """Yield a scope whose results replace those of the previous scope with `scope_key`.

        Scopes share results, and a result is dropped when no scope holds it. If the block raises,
        the previous results stay, and the partial ones are kept until the next attempt ends.
        """
        scope = StageScope([*self._completed_scopes.values(), *self._failed_scopes.values()])
        try:
            yield scope
        except Exception:
            self._failed_scopes[scope_key] = scope.results
            raise
        self._completed_scopes[scope_key] = scope.results
        self._failed_scopes.pop(scope_key, None)

    def retain_scopes(self, scope_keys: Container[Hashable]) -> None:
        """Drop every scope whose key is not in `scope_keys`."""
        for scopes in (self._completed_scopes, self._failed_scopes):
            for scope_key in [key for key in scopes if key not in scope_keys]:
                del scopes[scope_key]

    def list_arguments(self, stage: _Stage, *, include_failed: bool = False) -> list[_Arguments]:
        """Return the arguments of each result of `stage` in each completed scope.

        With `include_failed`, also return those in the scopes that raised.
        """
        scopes = list(self._completed_scopes.values())
        if include_failed:
            scopes += self._failed_scopes.values()
        return [call[1] for results in scopes for call in results if call[0] is stage]
