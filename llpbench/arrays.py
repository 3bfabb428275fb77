"""Names for the kinds of array that the annotations speak of."""

from typing import Any

from numpy.typing import NDArray

type Array = NDArray[Any]
type Matrix = Any  # a NumPy array or a SciPy CSR array
