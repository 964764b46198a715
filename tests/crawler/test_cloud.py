"""What templates, manifests and spans say of a cloud's resources, whichever reader they come through."""

import json
from textwrap import dedent

import pytest

from kgraph_platform.crawler.formats.common.cloud_references import marks_in
from kgraph_platform.crawler.formats.common.values import scrub
from kgraph_platform.crawler.formats.common.withheld import withholding
from kgraph_platform.model.cloud import resource_at
from tests.situations.model import questions_about
from tests.support.cloud import blind_spots, elements, estate, rows, sentences

SQS = "https://sqs.eu-west-1.amazonaws.com"


def function(name, more="", **variables):
    pairs = ", ".join(f"{key} = {value}" for key, value in variables.items())
    return f"""
resource "aws_lambda_function" "{name}" {{
  function_name = "{name}"
  environment {{ variables = {{ {pairs} }} }}
  {dedent(more)}
}}
"""


def named(kind, *names):
    return "".join(f'resource "aws_{kind}" "{name}" {{ name = "{name}" }}\n' for name in names)


def block(kind, label, **fields):
    lines = "".join(f"  {key} = {value}\n" for key, value in fields.items())
    return f'resource "aws_{kind}" "{label}" {{\n{lines}}}\n'


def grant(role, action, resource, condition="{}"):
    statement = f'{{ Effect = "Allow", Action = "{action}", Resource = {resource}, Condition = {condition} }}'
    label = f"{role}_{action}".replace(":", "_").replace("*", "all")
    policy = f"jsonencode({{ Statement = [{statement}] }})"
    return block("iam_role_policy", label, role=f"aws_iam_role.{role}.id", policy=policy)


def source(queue, consumer):
    return block(
        "lambda_event_source_mapping",
        consumer,
        event_source_arn=queue,
        function_name=f"aws_lambda_function.{consumer}.arn",
    )


def compose(**services):
    listed = (
        f"  {name}: {{image: acme/{name}, environment: {variables!r}}}\n"
        for name, variables in services.items()
    )
    return {"compose.yaml": "services:\n" + "".join(listed)}


@pytest.fixture
def hurt(tmp_path, registry):
    def ask(files, name):
        with questions_about(elements(tmp_path, files), registry, tmp_path) as graph:
            return {found["name"]: found["path"] for found in graph.impact(name)}

    return ask


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (f"{SQS}/111122223333/Jobs.fifo", ("aws/sqs", "Jobs.fifo", "111122223333", "eu-west-1")),
        ("https://queue.amazonaws.com/111122223333/jobs", ("aws/sqs", "jobs", "111122223333", "")),
        ("arn:aws-cn:sns:cn-north-1:111122223333:news", ("aws/sns", "news", "111122223333", "cn-north-1")),
        ("arn:aws:sns:us-east-1:000000000000:news", ("aws/sns", "news", "", "us-east-1")),
        ("arn:aws:dynamodb:*:*:table/carts/index/*", ("aws/dynamodb", "carts", "", "")),
        ("arn:aws:lambda:us-east-1:1:function:resize:live", ("aws/lambda", "resize", "1", "us-east-1")),
        ("s3://invoices/2026/Zq8canary.pdf", ("aws/s3", "invoices", "", "")),
        ("https://a.b.s3.eu-west-1.amazonaws.com/x?Signature=Zq8canary", ("aws/s3", "a.b", "", "")),
        ("https://s3.amazonaws.com/invoices/x", ("aws/s3", "invoices", "", "")),
        ("--topic=projects/acme/topics/news", ("gcp/pubsub", "news", "acme", "")),
        (f"{SQS}/1/jobs?token=Zq8canary", ("aws/sqs", "jobs", "1", "eu-west-1")),
        ("arn:aws:sqs:eu-west-1:1:jobs-*", None),
        ("arn:aws:iam::1:role/admin", None),
        ("s3://AKIA:Zq8canary@minio/backups", None),
        ("s3://Zq8canary:x@minio/backups", None),
        ("s3://backups?endpoint=minio:9000", None),
    ],
)
def test_only_the_name_of_a_resource_is_kept_of_a_value(value, expected):
    with withholding("file"):
        stored = scrub("TARGET", value)
    assert list(marks_in(stored)) == ([expected] if expected else [])
    assert "canary" not in stored


@pytest.mark.parametrize(
    ("host", "expected"),
    [
        ("orders-1.c9akciq32.eu-west-1.rds.amazonaws.com", ("aws/rds", "orders-1", "", "eu-west-1")),
        ("shop.cluster-ro-c9akciq32.us-east-1.rds.amazonaws.com", ("aws/rds", "shop", "", "us-east-1")),
        ("master.carts.x1y2z3.euw1.cache.amazonaws.com", ("aws/elasticache", "carts", "", "")),
        ("carts-ro.x1y2z3.ng.0001.euw1.cache.amazonaws.com", ("aws/elasticache", "carts", "", "")),
        ("internal-shop-api-123456.eu-west-1.elb.amazonaws.com", ("aws/elb", "shop-api", "", "eu-west-1")),
        ("sqs.eu-west-1.amazonaws.com", None),
    ],
)
def test_a_host_of_the_cloud_names_its_resource(host, expected):
    assert resource_at(host) == expected


def test_a_manifest_names_the_resources_of_a_template_in_every_spelling(tmp_path):
    template = named("sqs_queue", "jobs") + named("dynamodb_table", "carts")
    template += block("db_instance", "main", identifier='"orders"')
    api = {
        "JOBS": f"{SQS}/111122223333/jobs",
        "CARTS_TABLE_NAME": "carts",
        "DB_URL": "postgres://app:pw@orders.c9akciq32.eu-west-1.rds.amazonaws.com/shop",
    }
    worker = {"SOURCE": "arn:aws:sqs:eu-west-1:111122223333:jobs", "QUEUE": "carts", "KAFKA_TOPIC": "jobs"}
    files = {"main.tf": template} | compose(api=api, worker=worker)
    assert rows(tmp_path, files) == {"api -> jobs", "api -> carts", "api -> orders", "worker -> jobs"}


def test_account_and_region_keep_namesakes_apart(tmp_path):
    files = compose(
        one={"QUEUE_URL": f"{SQS}/111/jobs"},
        two={"QUEUE_URL": f"{SQS}/222/jobs"},
        three={"QUEUE": "arn:aws:sqs:us-east-1:333:jobs"},
    )
    assert rows(tmp_path, files) == {"one -> 111/jobs", "two -> 222/jobs", "three -> 333/jobs"}


def test_a_bucket_of_another_product_or_in_sample_code_is_none_of_amazons(tmp_path):
    files = compose(backup={"TARGET": "s3://dumps", "S3_ENDPOINT": "http://minio:9000"}, minio={})
    files |= {"backup/Dockerfile": "FROM python", "backup/main.py": 'SAMPLE_URL = "s3://bucket/key"'}
    assert rows(tmp_path, files) == {"backup -> minio"}


FAN_OUT = {
    "main.tf": named("sns_topic", "placed")
    + named("sqs_queue", "mails")
    + function("checkout", TOPIC="aws_sns_topic.placed.arn")
    + function("reminder", QUEUE="aws_sqs_queue.mails.url")
    + function("mailer")
    + block(
        "sns_topic_subscription",
        "mails",
        protocol='"sqs"',
        topic_arn="aws_sns_topic.placed.arn",
        endpoint="aws_sqs_queue.mails.arn",
    )
    + source("aws_sqs_queue.mails.arn", "mailer")
}


def test_subscriptions_and_event_sources_point_at_where_messages_come_from(tmp_path):
    assert sentences(tmp_path, FAN_OUT) == {
        "checkout publishes_to placed",
        "mails consumes_from placed",
        "reminder publishes_to mails",
        "mailer consumes_from mails",
    }


@pytest.mark.parametrize(
    ("lost", "expected"),
    [
        ("checkout", {"mailer": ["checkout", "placed", "mails", "mailer"]}),
        ("placed", {"checkout": ["placed", "checkout"], "mailer": ["placed", "mails", "mailer"]}),
        ("mailer", {}),
    ],
)
def test_impact_follows_a_message_to_its_consumer_and_to_no_other_producer(hurt, lost, expected):
    assert hurt(FAN_OUT, lost) == expected


def test_an_event_reaches_only_the_rules_for_its_source(hurt):
    bus, template = "aws_cloudwatch_event_bus.shop", named("cloudwatch_event_bus", "shop")
    template += named("iam_role", "orders") + function("orders", "role = aws_iam_role.orders.arn")
    template += grant(
        "orders", "events:PutEvents", f"{bus}.arn", '{ StringEquals = { "events:source" = "orders" } }'
    )
    for name, pattern in (
        ("ship", 'source = ["orders"]'),
        ("greet", 'source = ["users"]'),
        ("audit", 'account = ["1"]'),
    ):
        rule = {"event_bus_name": f"{bus}.name", "event_pattern": f"jsonencode({{ {pattern} }})"}
        target = {"rule": f"aws_cloudwatch_event_rule.{name}.name", "arn": f"aws_lambda_function.{name}.arn"}
        template += function(name) + block("cloudwatch_event_rule", name, **rule)
        template += block("cloudwatch_event_target", name, **target)
    assert hurt({"main.tf": template}, "orders").keys() == {"ship", "audit"}


def test_a_policy_counts_only_for_a_role_of_its_own_and_a_resource_that_it_names(tmp_path):
    template = named("iam_role", "own", "common") + named("sqs_queue", "jobs", "other")
    template += named("dynamodb_table", "carts")
    for name, role in (("api", "own"), ("one", "common"), ("two", "common")):
        template += function(name, f"role = aws_iam_role.{role}.arn")
    template += grant("own", "sqs:SendMessage", "[aws_sqs_queue.jobs.arn, aws_dynamodb_table.carts.arn]")
    template += grant("own", "sqs:GetQueueAttributes", "aws_sqs_queue.other.arn")
    template += grant("own", "dynamodb:*", '"arn:aws:dynamodb:*:*:table/*"')
    template += grant("common", "dynamodb:GetItem", "aws_dynamodb_table.carts.arn")
    assert sentences(tmp_path, {"main.tf": template}) == {"api publishes_to jobs (allowed)"}


def test_functions_of_one_folder_each_have_their_own_code(tmp_path):
    code = 'filename = data.archive_file.code.output_path\nhandler = "{}.run"'
    template = 'data "archive_file" "code" {\n source_dir = "${path.module}/src"\n output_path = "a.zip"\n}\n'
    template += "".join(function(name, code.format(name)) for name in ("pay", "ship", "idle"))
    files = {
        "main.tf": template,
        "src/pay.py": 'import requests\nrequests.post("http://bank.internal:8080/pay")',
        "src/ship.py": "import courier",
        "src/courier.py": 'import requests\nrequests.post("http://depot.internal:8080/ship")',
        "src/idle.py": "def run(event, context): pass",
    }
    assert rows(tmp_path, files) == {"pay -> bank.internal:8080", "ship -> depot.internal:8080"}


def test_a_parameter_carries_an_address_between_modules_and_a_missing_one_is_a_blind_spot(tmp_path):
    read = 'data "aws_ssm_parameter" "{0}" {{ name = "/shop/{0}" }}\n'
    values = {"JOBS_URL": "data.aws_ssm_parameter.jobs.value", "PAY_URL": "data.aws_ssm_parameter.pay.value"}
    files = {
        "queues/main.tf": named("sqs_queue", "jobs")
        + block("ssm_parameter", "jobs", name='"/shop/jobs"', value="aws_sqs_queue.jobs.url"),
        "api/main.tf": read.format("jobs") + read.format("pay") + function("api", **values),
    }
    assert rows(tmp_path, files) == {"api -> jobs"}
    assert blind_spots(tmp_path, files) == {("api", "unset", "PAY_URL from shop/pay")}


def deployed(*roots):
    module = 'variable "name" {}\n' + block("sqs_queue", "jobs", name='"${var.name}-jobs"')
    module += function("api", 'image_uri = "acme/api"', QUEUE_URL="aws_sqs_queue.jobs.url")
    call = 'module "app" {{\n source = "../modules/app"\n name = "{}"\n}}\n'
    return {"modules/app/main.tf": module} | {f"{root}/main.tf": call.format(root) for root in roots}


def test_alternatives_share_the_label_of_a_resource_and_environments_keep_their_own(tmp_path):
    assert rows(tmp_path, deployed("small", "large")) == {"api -> jobs"}
    assert rows(tmp_path, deployed("staging", "prod")) == {"api -> staging-jobs", "api -> prod-jobs"}
    assert rows(tmp_path, deployed("staging", "prod"), "production") == {"api -> prod-jobs"}


def test_tags_give_owners(tmp_path):
    template = function("api", 'tags = { Team = "checkout", Name = "x" }')
    template += block("sqs_queue", "jobs", name='"jobs"', tags='{ "acme:owner" = "Équipe R&D" }')
    things = estate(tmp_path, {"main.tf": template}).things.values()
    owners = {thing.name: thing.owners.teams for thing in things}
    assert owners == {"api": ["checkout"], "jobs": ["Équipe R&D"]}


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("const p = {QueueUrl: url};\nawait sqs.send(new ReceiveMessageCommand(p));", "consumes_from"),
        ("await sqs.send(new DeleteMessageCommand({QueueUrl: url}));", "consumes_from"),
        ("const p = {QueueUrl: url};\nawait sqs.sendMessage(p).promise();", "publishes_to"),
        ("await sqs.send(new GetQueueAttributesCommand({QueueUrl: url}));", "connects_to"),
    ],
)
def test_code_says_which_way_the_messages_of_a_queue_go(tmp_path, code, expected):
    files = {
        "compose.yaml": f"services: {{job: {{build: job, environment: {{JOBS: '{SQS}/111/jobs'}}}}}}",
        "job/main.js": f"import * as aws from '@aws-sdk/client-sqs';\nconst url = process.env.JOBS;\n{code}",
    }
    assert sentences(tmp_path, files) == {f"job {expected} jobs"}


def test_a_host_of_the_cloud_counts_under_any_key(tmp_path):
    template = block("db_instance", "main", identifier='"books"')
    template += block(
        "route53_record", "db", type='"CNAME"', name='"db.acme.io"', records="[aws_db_instance.main.address]"
    )
    files = compose(
        one={"LEDGER": "books.c9akciq32.eu-west-1.rds.amazonaws.com"}, two={"LEDGER_HOST": "db.acme.io"}
    )
    assert rows(tmp_path, files | {"main.tf": template}) == {"one -> books", "two -> books"}


@pytest.mark.parametrize(
    ("image", "expected"), [("postgres", {"api -> db"}), ("pgbouncer", {"api -> db", "api -> orders"})]
)
def test_a_rented_database_is_the_container_that_an_alternative_runs(tmp_path, image, expected):
    files = {
        "main.tf": block("db_instance", "main", identifier='"orders"')
        + function("api", 'image_uri = "acme/api"', DB_HOST="aws_db_instance.main.address"),
        "compose.yaml": compose(api={"DB_HOST": "db"})["compose.yaml"] + f"  db: {{image: {image}}}",
    }
    assert rows(tmp_path, files) == expected


def test_a_name_from_a_variable_without_a_value_still_means_its_one_resource(tmp_path):
    name, template = '"uploads-${var.stage}"', 'variable "stage" {}\n' + named("iam_role", "own")
    template += block("s3_bucket", "files", bucket=name) + function("save", BUCKET=name)
    template += function("read", "role = aws_iam_role.own.arn", LOG_PREFIX=name)
    template += grant("own", "s3:GetObject", '"arn:aws:s3:::uploads-${var.stage}/*"')
    assert rows(tmp_path, {"main.tf": template}) == {"save -> files", "read -> files (allowed)"}


def test_a_machines_script_names_resources_but_no_hosts(tmp_path):
    script = 'base64encode("curl https://get.docker.com\\nexport DB=${data.aws_db_instance.same.address}")'
    template = block("db_instance", "main", identifier='"orders"') + block(
        "launch_template", "web", user_data=script
    )
    template += 'data "aws_db_instance" "same" { db_instance_identifier = aws_db_instance.main.id }\n'
    template += block("autoscaling_group", "web", launch_template="{ id = aws_launch_template.web.id }")
    template += block("instance", "bastion", user_data='"#!/bin/sh\\ncurl https://get.docker.com"')
    assert rows(tmp_path, {"main.tf": template}) == {"web -> orders"}


def test_a_service_is_found_in_a_namespace_of_another_stack(tmp_path):
    files = {
        "network.yaml": """
            Resources:
              Names: {Type: AWS::ServiceDiscovery::PrivateDnsNamespace, Properties: {Name: shop.local}}
            Outputs:
              Names: {Value: !Ref Names, Export: {Name: names}}
        """,
        "orders.yaml": """
            Resources:
              Entry:
                Type: AWS::ServiceDiscovery::Service
                Properties: {Name: orders, NamespaceId: !ImportValue names}
              Orders:
                Type: AWS::ECS::Service
                Properties: {ServiceRegistries: [{RegistryArn: !GetAtt Entry.Arn}]}
              Web:
                Type: AWS::Lambda::Function
                Properties: {Environment: {Variables: {ORDERS_URL: "http://orders.shop.local"}}}
        """,
    }
    assert rows(tmp_path, files) == {"Web -> Orders"}


def test_a_host_that_is_only_partly_known_is_a_blind_spot(tmp_path):
    template = 'variable "domain" {}\n' + function("api", PAY_URL='"https://pay.${var.domain}/v1"')
    assert blind_spots(tmp_path, {"main.tf": template}) == {("api", "unset", "PAY_URL")}


def test_a_state_gives_the_name_that_its_source_leaves_open(tmp_path):
    template = 'variable "stage" {}\n' + block("sqs_queue", "jobs", name='"jobs-${var.stage}"')
    queue = {
        "mode": "managed",
        "type": "aws_sqs_queue",
        "name": "jobs",
        "instances": [{"attributes": {"name": "jobs-x"}}],
    }
    state = json.dumps({"version": 4, "terraform_version": "1.9.0", "lineage": "a", "resources": [queue]})
    files = {"main.tf": template + function("api", JOBS="aws_sqs_queue.jobs.url"), "terraform.tfstate": state}
    assert rows(tmp_path, files) == {"api -> jobs-x"}


def test_an_emulators_queue_is_the_one_that_a_template_gives_the_same_setting(tmp_path):
    template = block("sqs_queue", "jobs") + function(
        "api", 'image_uri = "acme/api"', JOBS="aws_sqs_queue.jobs.url"
    )
    files = compose(api={"JOBS": "http://localstack:4566/000000000000/local-jobs"}, localstack={})
    assert rows(tmp_path, files | {"main.tf": template}) == {"api -> jobs", "api -> localstack"}


def test_a_file_is_read_where_its_call_stands_within_a_text(tmp_path):
    definitions = '"${file("${path.module}/api.json")}"'
    files = {
        "main.tf": block("ecs_task_definition", "api", family='"api"', container_definitions=definitions),
        "api.json": json.dumps([{"environment": [{"name": "JOBS", "value": f"{SQS}/1/jobs"}]}]),
    }
    assert rows(tmp_path, files) == {"api -> jobs"}


def test_what_deploys_an_unread_template_is_a_blind_spot(tmp_path):
    files = {"main.tf": block("cloudformation_stack", "legacy", template_url='"https://example.org/a.yaml"')}
    assert blind_spots(tmp_path, files) == {(None, "not rendered", "legacy")}


def test_an_example_counts_where_it_alone_calls_the_sources_module(tmp_path):
    other = {"tools/main.tf": function("sweep"), "batch/main.tf": function("batch")}
    assert rows(tmp_path, deployed("example") | other) == {"api -> example-jobs"}
    assert rows(tmp_path, deployed("example", "prod")) == {"api -> prod-jobs"}


def test_leave_to_read_a_parameter_leads_to_what_it_holds(tmp_path):
    template = (
        named("iam_role", "own") + named("sqs_queue", "jobs") + function("api", "role = aws_iam_role.own.arn")
    )
    template += block("ssm_parameter", "jobs", name='"/shop/jobs"', value="aws_sqs_queue.jobs.url")
    template += grant("own", "ssm:GetParameter", '"arn:aws:ssm:*:*:parameter/shop/jobs"')
    assert rows(tmp_path, {"main.tf": template}) == {"api -> jobs (allowed)"}


@pytest.mark.parametrize("lost", ["checkout", "placed"])
def test_impact_lists_a_queue_whose_consumer_is_not_known(hurt, lost):
    template = FAN_OUT["main.tf"].removesuffix(source("aws_sqs_queue.mails.arn", "mailer"))
    assert hurt({"main.tf": template}, lost).keys() | {lost} == {"checkout", lost, "mails"}


def test_a_subscription_to_an_unknown_topic_is_a_blind_spot(tmp_path):
    ends = {"topic_arn": "var.topic", "endpoint": "aws_lambda_function.mailer.arn", "protocol": '"lambda"'}
    template = 'variable "topic" {}\n' + function("mailer") + block("sns_topic_subscription", "mails", **ends)
    assert blind_spots(tmp_path, {"main.tf": template}) == {
        ("mailer", "unset", "what mailer is connected to")
    }


@pytest.mark.parametrize(
    ("more", "is_lacking"),
    [
        (grant("own", "logs:PutLogEvents", '"*"'), True),
        (grant("own", "sqs:SendMessage", "aws_sqs_queue.jobs.arn"), False),
        (grant("own", "sqs:SendMessage", '"arn:aws:sqs:*:*:jo*"'), False),
        (grant("own", "*", '"*"'), False),
        (block("iam_role_policy", "a", role="aws_iam_role.own.id", policy="var.unset"), False),
        (
            block(
                "iam_role_policy_attachment", "a", role='"own"', policy_arn='"arn:aws:iam::aws:policy/Any"'
            ),
            False,
        ),
    ],
)
def test_code_lacks_a_grant_only_where_no_policy_can_give_it(tmp_path, more, is_lacking):
    template = 'variable "unset" {}\n' + named("iam_role", "own") + named("sqs_queue", "jobs") + more
    template += function("api", 'role = aws_iam_role.own.arn\nfilename = "api.zip"')
    code = 'import boto3\nsqs.send_message(QueueUrl=sqs.get_queue_url(QueueName="jobs")["QueueUrl"])'
    found = elements(tmp_path, {"main.tf": template, "api/main.py": code})
    assert {"publishes_to", "lacks_grant"} & {one.type for one in found} == {
        "publishes_to",
        *["lacks_grant"] * is_lacking,
    }
