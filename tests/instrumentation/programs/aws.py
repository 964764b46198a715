"""Services that use boto3. The endpoint and the keys come from the environment."""

import io
from zipfile import ZipFile

from boto3 import client
from opentelemetry.instrumentation.botocore import BotocoreInstrumentor

from tests.instrumentation.programs.tracing import main

_TOPICS = "arn:aws:sns:us-east-1:123456789012"
_KEY = {"id": {"S": "1"}}


def create_resources():
    for queue in ("thumbs", "invoices"):
        client("sqs").create_queue(QueueName=queue)
    client("sns").create_topic(Name="order-events")
    for table in ("baskets", "prices"):
        client("dynamodb").create_table(
            TableName=table,
            KeySchema=[{"AttributeName": "id", "KeyType": "HASH"}],
            AttributeDefinitions=[{"AttributeName": "id", "AttributeType": "S"}],
            BillingMode="PAY_PER_REQUEST",
        )
    client("s3").create_bucket(Bucket="photos")
    client("kinesis").create_stream(StreamName="clicks", ShardCount=1)
    role = client("iam").create_role(RoleName="resize", AssumeRolePolicyDocument="{}")["Role"]["Arn"]
    code = io.BytesIO()
    with ZipFile(code, "w") as archive:
        archive.writestr("resize.py", "def handle(event, context): return event")
    client("lambda").create_function(
        FunctionName="resize",
        Runtime="python3.12",
        Role=role,
        Handler="resize.handle",
        Code={"ZipFile": code.getvalue()},
    )


def send(queue):
    sqs = client("sqs")
    sqs.send_message(QueueUrl=sqs.get_queue_url(QueueName=queue)["QueueUrl"], MessageBody="1")


def receive(queue):
    sqs = client("sqs")
    url = sqs.get_queue_url(QueueName=queue)["QueueUrl"]
    [message] = sqs.receive_message(QueueUrl=url)["Messages"]
    sqs.delete_message(QueueUrl=url, ReceiptHandle=message["ReceiptHandle"])


def publish(topic):
    client("sns").publish(TopicArn=f"{_TOPICS}:{topic}", Message="1")


def text(*numbers):
    for number in numbers:
        client("sns").publish(PhoneNumber=number, Message="1")


def put_item(table):
    client("dynamodb").put_item(TableName=table, Item=_KEY)


def get_items(*tables):
    client("dynamodb").batch_get_item(RequestItems={table: {"Keys": [_KEY]} for table in tables})


def put_object(bucket):
    client("s3").put_object(Bucket=bucket, Key="cat.png", Body=b"1")


def put_record(stream):
    client("kinesis").put_record(StreamName=stream, PartitionKey="1", Data=b"1")


def invoke(function):
    client("lambda").invoke(FunctionName=function, Payload=b"{}")


def identify():
    client("sts").get_caller_identity()


if __name__ == "__main__":
    main(globals(), BotocoreInstrumentor())
