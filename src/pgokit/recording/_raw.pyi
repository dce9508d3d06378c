import numpy as np
from numpy.typing import NDArray

class RawSamples:
    """One piece of a recording, decoded. Names keep their numbers from piece to piece."""

    def sizes(self) -> tuple[int, int, int]:
        """The number of samples, frames and branches."""

    def table(self) -> NDArray[np.void]:
        """A copy of the samples, with the fields of `Sample` in _raw.pxd."""

    def event_names(self, first: int = 0) -> list[bytes]: ...
    def module_names(self, first: int = 0) -> list[bytes]: ...
