"""Names for annotations whose libraries are optional, or slow to import.

A type checker sees the real classes. At run time they are Any, so `typing.get_type_hints` resolves every signature.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from distributed import Client
    from matplotlib.axes import Axes
    from pandas import DataFrame
    from typing_extensions import Self
else:
    Axes = Client = DataFrame = Self = Any

__all__ = ["Axes", "Client", "DataFrame", "Self"]
