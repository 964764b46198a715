"""A source that an earlier release crawled, when pods were workloads and no service was declared."""

from unittest.mock import patch

import pytest

from kgraph_platform.crawler.link.declarations import Declarations
from tests.support.crawling import write_files

pytestmark = pytest.mark.slow


def pod(name, metadata=""):
    head = f"apiVersion: v1\nkind: Pod\nmetadata: {{name: {name}, {metadata}}}\n"
    return head + "spec: {containers: [{name: app, image: acme/pay}]}\n"


@pytest.fixture
def crawled_earlier(kgraph, tmp_path):
    root = write_files(tmp_path / "dump", {f"{number}.yaml": pod(f"pay-{number}") for number in range(9)})
    current = Declarations.elements

    def without_services(declarations):
        elements = current(declarations).items()
        return {
            key: element for key, element in elements if element.type not in ("declared.service", "deploys")
        }

    with patch.object(Declarations, "elements", without_services):
        kgraph("crawl", root)
    return root


def test_what_its_files_now_say_otherwise_needs_no_force(kgraph, crawled_earlier):
    owner = "ownerReferences: [{kind: StatefulSet, name: pay}]"
    write_files(crawled_earlier, {f"{number}.yaml": pod(f"pay-{number}", owner) for number in range(9)})
    assert kgraph.json("crawl", crawled_earlier)[0]["retracted"] >= 27


def test_files_that_are_gone_still_need_it(kgraph, crawled_earlier):
    for number in range(8):
        (crawled_earlier / f"{number}.yaml").unlink()
    assert "would retract" in kgraph("crawl", crawled_earlier, exit_code=1).stderr
