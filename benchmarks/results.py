"""What the benchmark found for one case on one thread count."""

from dataclasses import dataclass, field

from measurements import Bound

PEERS = {"libtorch": "LibTorch", "tensorflow": "TensorFlow", "onnxruntime": "ONNX Runtime"}


@dataclass
class Timing:
    seconds: dict[str, float] = field(default_factory=dict)
    """The least of each library."""
    bound: Bound | None = None

    def note(self, library: str, seconds: float) -> None:
        self.seconds[library] = min(seconds, self.seconds.get(library, seconds))

    def note_bound(self, bound: Bound | None) -> None:
        if bound is not None and (self.bound is None or bound.seconds < self.bound.seconds):
            self.bound = bound

    def fastest_peer(self) -> str:
        return min(self.seconds.keys() & PEERS.keys(), key=self.seconds.__getitem__)

    def ratio(self, library: str = "tfe") -> float:
        """How many times as fast as the fastest peer `library` is."""
        return self.seconds[self.fastest_peer()] / self.seconds[library]


Timings = dict[str, dict[int, Timing]]
"""By case, and then by thread count."""
