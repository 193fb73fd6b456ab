"""What can be done to one site. A front hands an operation to `Site`, to preview or apply."""

from cronloupe_core.writing.operation import Operation

__all__ = ["Operation"]
