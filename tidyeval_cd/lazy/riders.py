"""A second summary of each batch, which rides along with a pass and so needs none of its own."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from tidyeval_cd.lazy.engine import Merge, Pieces, Split, Summarise, merged


@dataclass(frozen=True)
class Rider:
    summarise: Summarise
    merge: Merge
    # Called in the caller's process after each pass, with the merged summary or None.
    receive: Callable[[Any], None]


@dataclass(frozen=True)
class Ridden(Pieces):
    """Pieces, or what exchanges have made of them, with a rider on each pass."""

    pieces: Pieces
    rider: Rider
    # After an exchange, the bucket in which the rider's summaries travel.
    bucket: int | None = None

    def fold(self, summarise: Summarise, merge: Merge) -> Any:
        both, merge_riding = self._both(summarise), self.rider.merge

        def merge_both(one: tuple[Any, Any], other: tuple[Any, Any]) -> tuple[Any, Any]:
            return merged([one[0], other[0]], merge), merged([one[1], other[1]], merge_riding)

        summary, riding = self.pieces.fold(both, merge_both) or (None, None)
        self.rider.receive(riding)
        return summary

    def exchange(self, split: Split, n_buckets: int) -> Pieces:
        both = self._both(split)

        def split_both(item: Any) -> Iterator[tuple[int, Any]]:
            parcels, riding = both(item)
            yield from parcels or ()
            if riding is not None:
                yield n_buckets, riding

        return replace(self, pieces=self.pieces.exchange(split_both, n_buckets + 1), bucket=n_buckets)

    def _both(self, function: Callable[[Any], Any]) -> Callable[[Any], tuple[Any, Any]]:
        bucket, summarise, merge = self.bucket, self.rider.summarise, self.rider.merge

        def both(item: Any) -> tuple[Any, Any]:
            if bucket is None:
                return function(item), summarise(item)
            return (None, merged(item[1], merge)) if item[0] == bucket else (function(item), None)

        return both
