"""Regular expressions that are compiled on first use.

The crawler has hundreds, of which one source needs few, and compiling all of them would slow every start.
"""

import re
from typing import Any, cast


class _Uncompiled:
    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern = pattern
        self._flags = flags

    def __getattr__(self, name: str) -> Any:
        value = getattr(re.compile(self.pattern, self._flags), name)
        setattr(self, name, value)
        return value


def regex(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Use it like `re.compile` for a constant. Call its methods, since the functions of `re` refuse it."""
    return cast("re.Pattern[str]", _Uncompiled(pattern, flags))
