# Which topic, queue or exchange a span is about.

attributes:
  messaging.destination.template: {span_kinds: &outgoing [client, producer, consumer]}
  messaging.destination_publish.name: {span_kinds: *outgoing}
  messaging.destination.old: {type: presence, synonyms: [messaging.destination], span_kinds: *outgoing}
  messaging.temp_destination: {span_kinds: *outgoing}
  messaging.rabbitmq.destination.routing_key:
    synonyms: [messaging.rabbitmq.routing_key, rabbit.routing_key]
    span_kinds: *outgoing
  masstransit.present:
    type: presence
    synonyms: [messaging.masstransit.message_types, messaging.masstransit.destination_address]
    span_kinds: *outgoing
  rabbit.present:
    type: presence
    synonyms: [messaging.rabbitmq.destination.routing_key, messaging.rabbitmq.routing_key, rabbit.exchange]
    span_kinds: *outgoing
  kafka.present: {type: presence, synonyms: [kafka.topic], span_kinds: *outgoing}
  az.namespace: {synonyms: [azure.resource_provider.namespace], span_kinds: *outgoing}

evidence:
  rewrites:
    # Brave and Micrometer name the system only as the remote service.
    - when: {messaging.system: "", span.kind: producer|consumer}
      then:
        - {when: {rabbit.present: .+}, set: {messaging.system: rabbitmq}}
        - {when: {kafka.present: .+}, set: {messaging.system: kafka}}
        - {when: {component: servicebus|eventhubs}, set: {messaging.system: "{component}"}}
        - when: {service.peer.name: '(?i)(apache )?(?P<name>kafka|rabbitmq|pulsar)(:.*)?'}
          set: {messaging.system: "{name}"}
    - when: {az.namespace: (?i)microsoft\.(servicebus|eventhub), messaging.system: ""}
      set: {messaging.system: "{az.namespace}"}

    # MassTransit's peer is a message's type, and it gives all generated queues one of a few names.
    - when: {masstransit.present: .+}
      set: {peer.address: ""}
      then:
        - when: {messaging.destination.name: bus|endpoint|signalr|instance}
          set: &nothing {messaging.destination.name: ""}

    # Each system has the one name that the conventions give it.
    - when: {messaging.system: .+}
      unless: {messaging.system: kafka|rabbitmq|aws_sqs}
      then:
        - {when: {messaging.system: '(?i)(apache.?)?kafka'}, set: {messaging.system: kafka}}
        - {when: {messaging.system: '(?i)rabbit(.?mq)?|amqp'}, set: {messaging.system: rabbitmq}}
        - {when: {messaging.system: '(?i)(aws|amazon)?.?sqs'}, set: {messaging.system: aws_sqs}}
        - {when: {messaging.system: '(?i)(aws|amazon)?.?sns'}, set: {messaging.system: aws.sns}}
        - {when: {messaging.system: '(?i)(aws|amazon)?.?kinesis'}, set: {messaging.system: aws_kinesis}}
        - {when: {messaging.system: '(?i)(azure|microsoft)?.?service.?bus'}, set: {messaging.system: servicebus}}
        - {when: {messaging.system: '(?i)(azure|microsoft)?.?event.?hubs?'}, set: {messaging.system: eventhubs}}
        - {when: {messaging.system: '(?i)(gcp|google)?.?(cloud)?.?pub.?sub'}, set: {messaging.system: gcp_pubsub}}
        - {when: {messaging.system: '(?i)(apache.?)?pulsar'}, set: {messaging.system: pulsar}}
        - {when: {messaging.system: '(?i)(apache.?)?active.?mq'}, set: {messaging.system: activemq}}
        - {when: {messaging.system: '(?i)nats(.?io)?'}, set: {messaging.system: nats}}

    # Python's pika, aio-pika and confluent-kafka call lasting destinations temporary.
    - when: {messaging.temp_destination: .+}
      then:
        - {when: {messaging.system: rabbitmq, span.kind: producer}, set: &lasting {messaging.destination.temporary: ""}}
        - {when: {messaging.system: kafka}, set: *lasting}

    - when: {messaging.system: rabbitmq}
      then:
        # PHP publishes to the key, and gives `exchange key` beside it.
        - when: {messaging.destination_publish.name: '(?P<exchange>[^ ]+) (?P<key>[^ ]+)', span.kind: producer}
          set: {messaging.destination.name: "{exchange}", messaging.rabbitmq.destination.routing_key: "{key}"}
        # aio-pika publishes to `exchange,key`.
        - when:
            messaging.destination.name: '(?P<exchange>[^,:=]*),(?P<key>.*)'
            messaging.rabbitmq.destination.routing_key: ""
          set: {messaging.destination.name: "{exchange}", messaging.rabbitmq.destination.routing_key: "{key}"}
        # The conventions have `exchange:key:queue`. MassTransit's exchanges are called `Namespace:Type`.
        - when:
            messaging.destination.name: '(?P<exchange>[^:]*):[^@]*'
            messaging.rabbitmq.destination.routing_key: '[^:]+'
            masstransit.present: ""
          set: &exchange
            messaging.destination.name: "{exchange}"
            # These were about the queue.
            messaging.destination.anonymous: ""
            messaging.destination.temporary: ""
        - when:
            messaging.destination.name: '(?P<exchange>[^:]*):[^A-Z@][^@]*'
            messaging.rabbitmq.destination.routing_key: ""
            messaging.destination.old: ""
          set: *exchange
        # The default exchange delivers to the queue that the key names.
        - when: {messaging.destination.name: '|<default>|amq\.default|\(default\)'}
          set:
            messaging.destination.name: "{messaging.rabbitmq.destination.routing_key}"
            messaging.rabbitmq.destination.routing_key: ""
        # Keys often end in an id, so only the plain words at their start are kept.
        - when:
            messaging.rabbitmq.destination.routing_key: '(?P<words>[A-Za-z_-]+(\.([A-Za-z_-]+|v[0-9])){0,3})(\..*)?'
          set: {messaging.routing_key: "{words}"}

    - when: {messaging.destination_publish.name: .+, span.kind: consumer}
      set: {messaging.destination.name: "{messaging.destination_publish.name}"}

    - when: {messaging.system: aws_sqs|aws\.sns|aws_kinesis}
      then:
        - when: {messaging.system: aws_sqs, server.address: '(?P<host>.+://[^/]+)/(?P<path>.+)'}
          set: {messaging.destination.name: "{path}"}
        - when: {messaging.system: aws_sqs, aws.sqs.queue.url: .+}
          set: {messaging.destination.name: "{aws.sqs.queue.url}"}
        - when: {messaging.system: aws\.sns, aws.sns.topic.arn: .+}
          set: {messaging.destination.name: "{aws.sns.topic.arn}"}
        - when: {messaging.system: aws_kinesis, aws.kinesis.stream_name: .+}
          set: {messaging.destination.name: "{aws.kinesis.stream_name}"}
        # A text message or a push notification goes to one person's device.
        - when: {messaging.system: aws\.sns, messaging.destination.name: '(.*:)?endpoint/.*|phone_number.*|[+0-9 ().-]+'}
          set: {messaging.destination.name: ""}
        - when: {messaging.destination.name: aws:sqs|aws:sns|aws:kinesis|multiple_sources}
          set: {messaging.destination.name: ""}
        - when: {messaging.destination.name: 'arn:[a-z-]+:[a-z]+:(?P<region>[a-z0-9-]+):(?P<account>[0-9]+):.*'}
          set: {cloud.resource.account: "{account}", cloud.resource.region: "{region}"}
        - when: {messaging.destination.name: '(.*/)?(?P<account>[0-9]{12})/.*'}
          set: {cloud.resource.account: "{account}"}
        - when: {messaging.destination.name: 'https://sqs\.(?P<region>[a-z0-9-]+)\.amazonaws\.com.*'}
          set: {cloud.resource.region: "{region}"}
        - when: {messaging.destination.name: '[^?]*[:/](?P<name>[^:/?@=;]+)/?(\?[^@]*)?'}
          set: {messaging.destination.name: "{name}"}

    - when: {messaging.destination.name: .*/.*}
      then:
        # A subscription or a consumer group belongs to its topic.
        - when:
            messaging.system: servicebus|eventhubs
            messaging.destination.name: '(?i)/?(?P<topic>.+?)(/(subscriptions/|consumergroups/|\$).*)?'
          set: {messaging.destination.name: "{topic}"}
        - when: {messaging.destination.name: '(//pubsub[^/]*/)?projects/(?P<project>[^/]+)/(topics|subscriptions)/(?P<name>[^/]+)'}
          set: {messaging.system: gcp_pubsub, messaging.destination.name: "{name}", cloud.resource.account: "{project}"}
        - when: {messaging.destination.name: '(persistent://public/default/|queue://|topic://)/?(?P<name>.+)'}
          set: {messaging.destination.name: "{name}"}
    - when: {messaging.system: pulsar, messaging.destination.name: '(?P<topic>.+)-partition-[0-9]+'}
      set: {messaging.destination.name: "{topic}"}

    # Often only a receiver has a pattern with wildcards, so it replaces only a name that may hold an id.
    - when: {messaging.destination.template: .+}
      then:
        - when: {messaging.destination.template: '[^{]*[*>#+][^{]*', messaging.destination.name: '[^0-9]+'}
          set: {messaging.destination.template: "{messaging.destination.name}"}
        - set: {messaging.destination.name: "{messaging.destination.template}"}

    # What lives for one request or process, what names a person, and what names nothing, is no node.
    - when: {messaging.destination.name: .+}
      then:
        - {when: {messaging.destination.temporary: (?i)true}, set: *nothing}
        - {when: {messaging.destination.anonymous: (?i)true}, set: *nothing}
        - {when: {messaging.system: spring_integration|in-memory|socket\.io}, set: *nothing}
        - {when: {messaging.system: nats, messaging.destination.name: inbox}, set: *nothing}
        - when: {messaging.destination.name: '(?i)[<(][a-z ]+[>)]|unknown|undefined|null|none|n/a'}
          set: *nothing
        - when: {messaging.destination.name: '(amq|spring)\.gen-.*|amq\.rabbitmq\.reply-to.*'}
          set: *nothing
        - when: {messaging.destination.name: '.+\.anonymous\.[A-Za-z0-9_-]{22}|.+_(bus|endpoint|signalr)_[a-z0-9]{26}'}
          set: *nothing
        - when: {messaging.destination.name: '_INBOX([._].*)?|_R_\..*|\$(JS|SYS)\..*|temp-(queue|topic)://.*|ID:.*'}
          set: *nothing
        - when: {messaging.destination.name: '.*celery\.pidbox|celeryev(\..*)?|\+[0-9][0-9 ().-]{6,}'}
          set: *nothing
        - when: {messaging.destination.name: '(?i).*[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}.*'}
          set: *nothing
    - when: {messaging.routing_key: .+, messaging.destination.name: ""}
      set: {messaging.routing_key: ""}
