"""An account in kgraph.toml, as a partition."""

from contextlib import closing

import pytest

from tests.dagster_project.test_definitions import evaluations, versions
from tests.support.aws import Moto, need_moto
from tests.support.command import Kgraph
from tests.support.dagster import execute, tick_of
from tests.support.needs import needs

SOURCE = '[[crawl.sources]]\nname = "account"\nurl = "aws://default/us-east-1"\n'


@pytest.mark.slow
@needs(need_moto)
def test_an_account_is_a_partition(load, instance, tmp_path, monkeypatch):
    from tests.support.aws_calls import Calls

    definitions, kgraph = load(SOURCE), Kgraph(tmp_path / ".kgraph")
    [request] = tick_of(definitions, "crawl_schedule", instance).run_requests
    with closing(Moto()) as moto:
        moto.replace_settings(monkeypatch)
        url = moto.client("sqs").create_queue(QueueName="parcels")["QueueUrl"]
        queue = moto.client("sqs").get_queue_attributes(QueueUrl=url, AttributeNames=["QueueArn"])
        topic = moto.client("sns").create_topic(Name="placed")["TopicArn"]
        moto.client("sns").subscribe(TopicArn=topic, Protocol="sqs", Endpoint=queue["Attributes"]["QueueArn"])

        first = execute(definitions, "crawl_sources", partition_key=request.partition_key)
        assert evaluations(first)["has_no_dead_letters"].passed
        Calls(monkeypatch).refuse(403, "AuthorizationError", "/sns/")
        denied = execute(definitions, "crawl_sources", partition_key=request.partition_key)

    assert "account: us-east-1/sns" in evaluations(denied)["has_no_dead_letters"].description
    assert versions(denied)["packages"] == versions(first)["packages"]
    assert kgraph.deps() == {"parcels -> placed"}
