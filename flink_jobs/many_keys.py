"""Loads `ManyKeys.java`, which works only inside a TaskManager.

A record or a call between Java and Python costs as much as the lifecycle's work on an element, and PyFlink
has no way to batch them. So a record holds the messages of many keys, and this class loops over the keys.
"""

from functools import cache
from pathlib import Path
from typing import Any

import pemja

NO_TIMER = 0


def many_keys() -> Any:
    return _compiled().newInstance()


@cache
def _compiled() -> Any:
    """Use the compiler that Flink brings for SQL, so that a cluster needs no JDK and no jar of kgraph's."""
    compiler = pemja.findClass("org.codehaus.janino.SimpleCompiler")()
    # The class outlives this job, whose own class loader Flink will close.
    compiler.setParentClassLoader(pemja.findClass("java.lang.ClassLoader").getSystemClassLoader())
    compiler.cook(Path(__file__).with_name("ManyKeys.java").read_text(encoding="utf-8"))
    return compiler.getClassLoader().loadClass("ManyKeys")
