# The SDKs of clouds and model providers. Each language has its own keys for what a call is about.

attributes:
  aws.operation: {span_kinds: &outgoing [client, producer, consumer]}
  aws.sqs.queue.url:
    synonyms: [aws.queue_url, aws.queue.url, messaging.url, aws.sqs.queue.name, aws.queue.name]
    span_kinds: *outgoing
  aws.sns.topic.arn: {synonyms: [aws.topic.arn], span_kinds: *outgoing}
  aws.kinesis.stream_name:
    synonyms: [aws.kinesis.stream.name, aws.stream.name, aws.stream_name, aws.kinesis.stream.arn, aws.stream.arn]
    span_kinds: *outgoing
  db.collection.name: {span_kinds: [client]}
  aws.s3.bucket: {synonyms: [aws.bucket.name, aws.bucket_name], span_kinds: *outgoing}
  faas.invoked_name:
    synonyms: [aws.lambda.function.name, aws.lambda.function.arn]
    span_kinds: *outgoing
  gcp.resource.destination.id: {synonyms: [gcp.resource.name], span_kinds: [client]}
  gen_ai.operation.name:

evidence:
  rewrites:
    - when: {rpc.system.name: aws-api, span.kind: client}
      then:
        # Java names no service under the newest conventions.
        - {when: {aws.s3.bucket: .+}, set: {aws.service: s3}}
        - {when: {aws.sns.topic.arn: .+}, set: {aws.service: sns}}
        - {when: {aws.kinesis.stream_name: .+}, set: {aws.service: kinesis}}
        - {when: {rpc.service: .+}, set: {aws.service: "{rpc.service}"}}
        - {when: {rpc.method: .+}, set: {aws.operation: "{rpc.method}"}}
    - when: {db.system.name: (?i)(aws\.)?dynamodb}
      set: {aws.service: dynamodb}

    - when: {aws.service: .+}
      set: {rpc.service: ""}
      then:
        - when: {aws.service: '(?i)(amazon|aws) ?(?P<name>.+)'}
          set: {aws.service: "{name}"}
        - when: {aws.service: (?i)dynamodb(v2)?}
          set: {aws.service: dynamodb}
        - when: &unnamed_table {aws.service: dynamodb, aws.dynamodb.table_names: ""}
          set: {aws.dynamodb.table_names: "{db.collection.name}"}
        - {when: *unnamed_table, set: {aws.dynamodb.table_names: "{db.namespace}"}}
        - {when: {aws.service: dynamodb}, set: {db.system.name: "", db.namespace: ""}}
        - when: {aws.service: (?i)s3}
          set: {cloud.resource.name: "{aws.s3.bucket}"}
        - when: {aws.service: (?i)sqs|simple ?queue ?service}
          set: {messaging.system: aws_sqs}
        - when: {aws.service: (?i)sns|simple ?notification ?service}
          set: {messaging.system: aws.sns}
        - when: {aws.service: (?i)kinesis}
          set: {messaging.system: aws_kinesis}
        # Most SDKs report sending and receiving as client spans with no messaging operation.
        - when: {messaging.system: .+, aws.operation: (?i)send_?message.*|publish.*|put_?records?}
          set: {messaging.operation.type: send}
        - when: {messaging.system: aws\.sns, aws.operation: "", messaging.operation.type: "", span.kind: client}
          set: {messaging.operation.type: send}
        - when:
            messaging.system: .+
            aws.operation: (?i)(receive|delete|change)_?message.*|get_?(records|shard_?iterator)|subscribe_?to_?shard
          set: {messaging.operation.type: receive}

    # An ARN, a version or an alias names the same function.
    - when: {faas.invoked_name: '([^@]*:function:)?(?P<name>[A-Za-z0-9_./-]+)(:[^@]*)?', span.kind: client}
      set: {cloud.resource.name: "{name}"}
      then:
        - {when: {aws.service: "", faas.invoked_provider: "|aws"}, set: {aws.service: lambda}}

    - when: {rpc.service: google\.pubsub\..*, span.kind: client}
      set: {rpc.service: "", messaging.system: gcp_pubsub}
    - when: {rpc.service: 'CloudStorage|google\.storage\..*', span.kind: client}
      set: {rpc.service: "", gcp.service: storage}
    - when: {gcp.resource.destination.id: '(//storage\.googleapis\.com/)?projects/[^/]+/buckets/(?P<name>[^/]+).*'}
      set: {gcp.service: storage, cloud.resource.name: "{name}"}

    # Frameworks give their own names as the provider's, on spans for agents, tools and chains.
    - when: {gen_ai.provider.name: .+}
      then:
        - unless: {gen_ai.operation.name: "|chat|text_completion|completion|embeddings?|generate_content|image|rerank"}
          set: {gen_ai.provider.name: ""}
        - when:
            gen_ai.provider.name: "(?i)lang.?(chain|graph)|llama.?index|crewai|agno|litellm|haystack|autogen|spring.ai\
              |semantic.kernel|pydantic.ai|.*agent.*|onnx|transformers|_other|unknown"
          set: {gen_ai.provider.name: ""}
        - when: {gen_ai.provider.name: '(?P<name>.+)\.(chat|completion|embedding|responses|messages|generative-ai)'}
          set: {gen_ai.provider.name: "{name}"}
