"""One resource is one node, whichever sources name it."""

import pytest

from tests.situations.clouds import aws
from tests.support.crawling import write_files
from tests.support.spans import Span, ingest

pytestmark = pytest.mark.slow

SQS = "https://sqs.eu-west-1.amazonaws.com/111122223333"
STACK = """
    Transform: AWS::Serverless-2016-10-31
    Resources:
      Jobs: {Type: AWS::SQS::Queue}
      Files: {Type: AWS::S3::Bucket}
      Carts: {Type: AWS::DynamoDB::Table}
      Api:
        Type: AWS::Serverless::Function
        Properties:
          Environment: {Variables: {QUEUE_URL: !Ref Jobs, TABLE: !Ref Carts, BUCKET: !Ref Files}}
"""
INFRASTRUCTURE = """
    provider "aws" { region = "eu-west-1" }
    resource "aws_sqs_queue" "jobs" { name = "jobs" }
    resource "aws_dynamodb_table" "carts" { name = "carts" }
    resource "aws_db_instance" "orders" { identifier = "orders" }
    resource "aws_lambda_function" "mailer" { function_name = "mailer" }
    resource "aws_lambda_function" "resize" { function_name = "resize" }
    resource "aws_lambda_event_source_mapping" "jobs" {
      event_source_arn = aws_sqs_queue.jobs.arn
      function_name    = aws_lambda_function.mailer.arn
    }
"""
DATABASE = "orders.c9akciq32.eu-west-1.rds.amazonaws.com"
APPLICATION = f"""
    services:
      shop:
        image: acme/shop
        environment:
          QUEUE_URL: {SQS}/jobs
          CARTS_TABLE: carts
          DB_HOST: {DATABASE}
          RESIZER: arn:aws:lambda:eu-west-1:111122223333:function:resize
"""


def sending(resource, queue):
    return Span(resource, "client", aws("SQS", "SendMessage", {"aws.queue_url": f"{SQS}/{queue}"}))


def findings(kgraph):
    report = kgraph.json("drift")
    kinds = ("undeclared", "unseen", "unresolved")
    return {(kind, row["from"], row["to"]) for kind in kinds for row in report[kind]}


def test_the_names_that_the_cloud_made_up_lead_to_the_labels_of_a_template(kgraph, tmp_path):
    kgraph("crawl", write_files(tmp_path / "shop", {"template.yaml": STACK}))
    function = dict.fromkeys(("service.name", "faas.name"), "shop-Api-Ab3dEf6hIj9k")
    table = {"aws.dynamodb.table_names": ["shop-Carts-1X2Y3Z4A5B6C7"]}
    ingest(
        kgraph,
        sending(function, "shop-Jobs-Zy8xWv5uTs2r"),
        sending(function, "audit"),
        Span(function, "client", aws("DynamoDB", "GetItem", table)),
        # Python's instrumentation names no bucket.
        Span(function, "client", aws("S3", "PutObject")),
    )
    name = function["service.name"]
    assert kgraph.deps() == {f"{name} -> {used}" for used in ("Jobs", "Carts", "Files", "audit")}
    assert findings(kgraph) == {("undeclared", name, "audit")}


def test_a_template_that_is_deployed_twice_does_not_join_its_two_queues(kgraph, tmp_path):
    kgraph("crawl", write_files(tmp_path / "shop", {"template.yaml": STACK}))
    ingest(kgraph, sending("one", "dev-Jobs-Zy8xWv5uTs2r"), sending("two", "prod-Jobs-Ab3dEf6hIj9k"))
    assert kgraph.deps() >= {"one -> dev-Jobs-Zy8xWv5uTs2r", "two -> prod-Jobs-Ab3dEf6hIj9k"}


def test_an_application_meets_its_infrastructure_and_its_spans(kgraph, tmp_path):
    kgraph("crawl", write_files(tmp_path / "infra", {"main.tf": INFRASTRUCTURE}))
    kgraph("crawl", write_files(tmp_path / "shop", {"compose.yaml": APPLICATION}))
    expected = {"mailer -> jobs", *(f"shop -> {used}" for used in ("jobs", "carts", "orders", "resize"))}
    assert kgraph.deps() == expected
    assert {hurt["name"] for hurt in kgraph.json("impact", "shop")} == {"mailer"}
    ingest(
        kgraph,
        sending("shop", "jobs"),
        Span("shop", "client", aws("DynamoDB", "GetItem", {"aws.dynamodb.table_names": ["carts"]})),
        Span("shop", "client", aws("Lambda", "Invoke", {"faas.invoked_name": "resize"})),
        Span("shop", "client", {"db.system": "postgresql", "server.address": DATABASE, "server.port": 5432}),
    )
    assert kgraph.deps() == expected
    assert findings(kgraph) == {("unseen", "mailer", "jobs")}


def test_a_change_to_a_modules_other_file_is_read_and_no_change_reads_nothing(kgraph, tmp_path, monkeypatch):
    function = 'resource "aws_lambda_function" "api" {\n environment { variables = { URL = local.url } }\n}'
    root = write_files(tmp_path / "infra", {"main.tf": function, "url.tf": f'locals {{ url = "{SQS}/a" }}'})
    kgraph("crawl", root)
    with monkeypatch.context() as unchanged:
        unchanged.delattr("kgraph_platform.crawler.run.link_ledger")
        assert kgraph.json("crawl", root)[0]["parsed"] == 0
    write_files(root, {"url.tf": "locals {"})
    assert "url.tf" in str(kgraph.json("crawl", root)[0]["dead_letters"])
    assert kgraph.deps() == {"api -> a"}
    write_files(root, {"url.tf": f'locals {{ url = "{SQS}/b" }}'})
    assert not kgraph.json("crawl", root)[0]["dead_letters"]
    assert kgraph.deps() == {"api -> b"}


@pytest.mark.parametrize("order", [1, -1])
def test_an_export_and_a_parameter_lead_into_another_repository(kgraph, tmp_path, order):
    shared = """
        Resources:
          News: {Type: AWS::SNS::Topic}
          Carts: {Type: AWS::DynamoDB::Table}
          Name: {Type: AWS::SSM::Parameter, Properties: {Name: /shop/carts, Value: !Ref Carts}}
        Outputs:
          News: {Value: !Ref News, Export: {Name: news}}
    """
    user = """
        Transform: AWS::Serverless-2016-10-31
        Resources:
          Api:
            Type: AWS::Serverless::Function
            Properties:
              Environment:
                Variables:
                  TOPIC: !ImportValue news
                  TABLE: "{{resolve:ssm:/shop/carts}}"
                  PAY_URL: !ImportValue pay
          Mailer:
            Type: AWS::Serverless::Function
            Properties: {Events: {News: {Type: SNS, Properties: {Topic: !ImportValue news}}}}
    """
    for name, template in (("shared", shared), ("user", user))[::order]:
        kgraph("crawl", write_files(tmp_path / name, {"template.yaml": template}))

    def unset():
        return {
            (spot["service"], spot["name"]) for spot in kgraph.json("blind-spots") if spot["gap"] == "unset"
        }

    assert kgraph.deps() == {"Api -> News", "Api -> Carts", "Mailer -> News"}
    assert [hurt["name"] for hurt in kgraph.json("impact", "Api")] == ["Mailer"]
    assert unset() == {("Api", "PAY_URL from pay")}
    kgraph("forget", next(source["name"] for source in kgraph.json("sources") if "shared" in source["name"]))
    assert not kgraph.deps()
    assert unset() == {
        ("Api", "PAY_URL from pay"),
        ("Api", "TOPIC from news"),
        ("Api", "TABLE from shop/carts"),
        ("Mailer", "news"),
    }
