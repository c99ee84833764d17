"""An Inspect task for livefire-mcp. Importing this registers it, and the scripted hunters."""

from livefire_inspect.scripted import scripted
from livefire_inspect.task import hunt

__all__ = ["hunt", "scripted"]
