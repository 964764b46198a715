"""The SDKs of clouds and model providers."""

from tests.situations.model import Situation, chain, http
from tests.support.spans import Span

QUEUE = "https://sqs.eu-west-1.amazonaws.com/111122223333/thumbs"
TOPIC = "arn:aws:sns:eu-west-1:111122223333:news"
NAME = "messaging.destination.name"


def aws(service, method, more=None):
    return {"rpc.system": "aws-api", "rpc.service": service, "rpc.method": method} | (more or {})


def at(service):
    return {"server.address": f"{service}.eu-west-1.amazonaws.com", "server.port": 443}


def with_http(caller, kind, attributes, host):
    return chain((caller, kind, attributes), (caller, "client", http(f"https://{host}/")))


def all_use(target, spans, **options):
    return Situation(spans, {f"{span.resource['service.name']} -> {target}" for span in spans}, **options)


SITUATIONS = {
    "SQS": all_use(
        "thumbs",
        [
            Span("python", "client", aws("SQS", "SendMessage", at("sqs") | {"aws.queue_url": QUEUE})),
            Span(
                "go",
                "client",
                {"rpc.system.name": "aws-api", "rpc.method": "SQS/ReceiveMessage", "server.address": QUEUE},
            ),
            Span("java", "producer", {"messaging.system": "AmazonSQS", "aws.queue.url": QUEUE}),
            Span("ruby", "consumer", {"messaging.system": "aws.sqs", "messaging.destination": "thumbs"}),
            Span(
                "lambda",
                "consumer",
                {"messaging.system": "aws_sqs", NAME: "arn:aws:sqs:eu-west-1:111122223333:thumbs"},
            ),
            Span("lambda", "consumer", {"messaging.system": "aws_sqs", NAME: "aws:sqs"}),
            *with_http(
                "node",
                "producer",
                {"messaging.system": "aws_sqs", NAME: "thumbs", "url.full": QUEUE},
                "sqs.eu-west-1.amazonaws.com",
            ),
            *with_http(
                "dotnet",
                "client",
                aws("SQS", "DeleteMessage", {"aws.queue_url": QUEUE}),
                "sqs.us-east-1.amazonaws.com",
            ),
            Span("dotnet", "client", aws("SQS", "GetQueueUrl")),
        ],
        hurt={"python": {"go", "ruby", "lambda", "dotnet"}},
    ),
    "one name in two accounts": Situation(
        [
            *chain(
                ("web", "client", aws("SQS", "SendMessage", {"aws.queue_url": QUEUE})),
                ("resizer", "consumer", {"messaging.system": "aws_sqs", NAME: "thumbs"}),
            ),
            Span(
                "other",
                "client",
                aws("SQS", "ReceiveMessage", {"aws.queue_url": QUEUE.replace("1111", "9999")}),
            ),
            Span("monitor", "client", aws("SQS", "GetQueueAttributes", {"aws.queue_url": QUEUE})),
        ],
        {f"{name} -> 111122223333/thumbs" for name in ("web", "resizer", "monitor")}
        | {"other -> 999922223333/thumbs"},
        {"web": {"resizer"}},
    ),
    "another product with S3's API": all_use(
        "minio:9000",
        [Span("web", "client", aws("S3", "GetObject", {"server.address": "minio", "server.port": 9000}))],
    ),
    "a service with the name of a cloud's endpoint": Situation(
        [
            *chain(("web", "client", http("https://storage.googleapis.com/")), ("storage", "server")),
            Span("batch", "client", http("https://storage.googleapis.com/")),
        ],
        {"web -> storage", "batch -> storage.googleapis.com:443"},
    ),
    "SNS": all_use(
        "news",
        [
            Span("java", "client", aws("Sns", "Publish", {NAME: TOPIC})),
            Span("newest", "client", {"rpc.system.name": "aws-api", "aws.sns.topic.arn": TOPIC}),
            Span("go", "client", aws("SNS", "Publish", {"messaging.system": "aws_sns", NAME: "news"})),
            Span("python", "producer", aws("SNS", "Publish", {"messaging.system": "aws.sns", NAME: TOPIC})),
        ],
    ),
    "phones and devices": all_use(
        "aws/sns",
        [
            span
            for name in (
                "+12025550100",
                "phone_number:**",
                "unknown",
                "arn:aws:sns:eu-west-1:1:endpoint/GCM/app/5550",
            )
            for span in with_http(
                "login",
                "producer",
                {"messaging.system": "aws.sns", NAME: name},
                "sns.eu-west-1.amazonaws.com",
            )
        ],
        not_stored=("5550",),
    ),
    "DynamoDB": all_use(
        "baskets",
        [
            Span(
                "python",
                "client",
                aws(
                    "DynamoDB",
                    "GetItem",
                    at("dynamodb") | {"db.system": "dynamodb", "aws.dynamodb.table_names": ["baskets"]},
                ),
            ),
            Span("jaeger", "client", aws("DynamoDb", "GetItem", {"aws.dynamodb.table_names": '["baskets"]'})),
            Span("java", "client", aws("AmazonDynamoDBv2", "GetItem", {"aws.table.name": "baskets"})),
            Span("ruby", "client", {"db.system.name": "aws.dynamodb", "db.collection.name": "baskets"}),
            *with_http(
                "node",
                "client",
                aws("DynamoDB", "GetItem", {"db.namespace": "baskets"}),
                "dynamodb.eu-west-1.amazonaws.com",
            ),
        ],
        hurt={"aws/dynamodb": {"python", "jaeger", "java", "ruby", "node"}},
    ),
    "a batch over two tables": Situation(
        [Span("web", "client", aws("DynamoDB", "BatchGetItem", {"aws.dynamodb.table_names": ["a", "b"]}))],
        {"web -> a", "web -> b"},
    ),
    "a table with a service's name": Situation(
        [Span("orders", "client", aws("DynamoDB", "PutItem", {"aws.dynamodb.table_names": ["orders"]}))],
        {"orders -> aws/dynamodb/orders"},
    ),
    "S3": all_use(
        "photos",
        [
            Span("java", "client", aws("Amazon S3", "GetObject", {"aws.bucket.name": "photos"})),
            *with_http(
                "node",
                "client",
                aws("S3", "PutObject", {"aws.s3.bucket": "photos"}),
                "s3.eu-west-1.amazonaws.com",
            ),
            *with_http("go", "client", aws("S3", "PutObject"), "photos.s3.eu-west-1.amazonaws.com"),
            Span("curl", "client", http("https://photos.s3.amazonaws.com/a.png")),
        ],
    ),
    "Kinesis": all_use(
        "clicks",
        [
            Span("node", "client", aws("Kinesis", "PutRecords", {"aws.kinesis.stream.name": "clicks"})),
            Span("java", "client", aws("Kinesis", "GetShardIterator", {"aws.kinesis.stream_name": "clicks"})),
        ],
        hurt={"node": {"java"}},
    ),
    "functions": Situation(
        [
            *chain(
                (
                    "web",
                    "client",
                    aws("Lambda", "Invoke", at("lambda") | {"faas.invoked_name": "prod-resize"}),
                ),
                ({"service.name": "resizer", "faas.name": "prod-resize"}, "server"),
            ),
            Span("web", "client", aws("Lambda", "Invoke", at("lambda") | {"faas.invoked_name": "audit"})),
            Span(
                "cron",
                "client",
                aws(
                    "Lambda",
                    "Invoke",
                    at("lambda") | {"faas.invoked_name": "arn:aws:lambda:r:1:function:audit:live"},
                ),
            ),
            Span(
                "admin",
                "client",
                aws("Lambda", "Invoke", at("lambda") | {"aws.lambda.function.name": "prod-resize"}),
            ),
            Span("php", "client", aws("Lambda", "Invoke", at("lambda"))),
        ],
        {"web -> resizer", "web -> audit", "cron -> audit", "admin -> resizer", "php -> aws/lambda"},
        {"resizer": {"web", "admin"}, "audit": {"web", "cron"}},
    ),
    "a call that names no resource": all_use(
        "aws/secretsmanager",
        [
            Span("python", "client", aws("Secrets Manager", "GetSecretValue", at("secretsmanager"))),
            *with_http(
                "node",
                "client",
                aws("SecretsManager", "GetSecretValue"),
                "secretsmanager.us-east-1.amazonaws.com",
            ),
            Span(
                "java", "client", aws("AWSSecretsManager", "GetSecretValue", {"server.address": "localstack"})
            ),
        ],
    ),
    "hosts in a cloud that are one's own": Situation(
        [
            Span(
                "web",
                "client",
                {"db.system": "mysql", "server.address": "shop.c9.eu-west-1.rds.amazonaws.com"},
            ),
            Span("web", "client", http("https://a1.execute-api.eu-west-1.amazonaws.com/")),
            Span("web", "client", aws("RDS", "DescribeDBInstances", at("rds"))),
        ],
        {
            "web -> shop.c9.eu-west-1.rds.amazonaws.com",
            "web -> a1.execute-api.eu-west-1.amazonaws.com:443",
            "web -> aws/rds",
        },
    ),
    "Cloud Storage": all_use(
        "photos",
        with_http(
            "python",
            "client",
            {
                "rpc.service": "CloudStorage",
                "gcp.resource.destination.id": "//storage.googleapis.com/projects/_/buckets/photos",
            },
            "storage.googleapis.com",
        ),
    ),
    "a model provider": all_use(
        "openai",
        [
            Span("python", "client", {"gen_ai.provider.name": "openai", "server.address": "api.openai.com"}),
            *with_http("llmetry", "client", {"gen_ai.system": "OpenAI"}, "api.openai.com"),
            *with_http(
                "spring",
                "internal",
                {"gen_ai.system": "openai", "gen_ai.operation.name": "chat"},
                "api.openai.com",
            ),
            Span("spring", "internal", {"gen_ai.system": "spring_ai", "gen_ai.operation.name": "framework"}),
            Span("vercel", "internal", {"gen_ai.system": "openai.chat"}),
            Span("vercel", "client", {"gen_ai.system": "langchain"}),
            Span("curl", "client", http("https://api.openai.com/v1/models")),
        ],
    ),
    "OpenAI's client and another host": Situation(
        [
            Span("a", "client", {"gen_ai.system": "openai", "server.address": "api.groq.com"}),
            Span("b", "client", {"gen_ai.system": "openai", "server.address": "vllm", "server.port": 8000}),
            Span(
                "c",
                "client",
                aws("Bedrock Runtime", "Converse", at("bedrock-runtime") | {"gen_ai.system": "aws.bedrock"}),
            ),
        ],
        {"a -> groq", "b -> vllm:8000", "c -> aws/bedrock"},
    ),
}
