"""Spans as real instrumentation sends them, each with all the rows that it should give."""

from tests.situations import clouds, conventions, messaging, services

SITUATIONS = {
    name: situation
    for module in (services, conventions, messaging, clouds)
    for name, situation in module.SITUATIONS.items()
}
