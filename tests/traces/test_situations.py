"""What each situation gives when it is imported."""

import pytest

from kgraph_platform.lifecycle.policy import LifecycleSettings, Policy
from kgraph_platform.model.provenance import Source
from kgraph_platform.traces.files.inputs import TraceInputs
from kgraph_platform.traces.importer import import_traces
from tests.situations import SITUATIONS
from tests.situations.model import check
from tests.support.spans import request


def imported(spans, registry, folder):
    (folder / "spans").write_bytes(request(*spans))
    policy = Policy.of(LifecycleSettings(), registry)
    publication = import_traces(TraceInputs([folder / "spans"]), Source("spans", "import"), registry, policy)
    assert not publication.details["warnings"]
    return [statement.element for statement in publication.statements.values()]


@pytest.mark.parametrize("name", SITUATIONS)
def test_it_gives_its_rows_and_no_others(registry, tmp_path, name):
    check(SITUATIONS[name], imported(SITUATIONS[name].spans, registry, tmp_path), registry, tmp_path)
