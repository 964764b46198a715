relationships:
  calls:
    brief: A service's span is the parent of another service's span.
    rules:
      - {from: service, to: service, scope: interaction, connection: call, other: {unless: &browser {span.role: browser}}}
      - {from: service, to: service, scope: interaction, connection: call, when: {server.address: .+}, other: {when: *browser}}
      # A page's load is the child of the span that served the page, although the browser made the call.
      - from: service
        to: service
        scope: interaction
        connection: call
        from_side: server
        when: *browser
        other: {when: {server.address: ""}, unless: *browser}

  runs_beside:
    brief: A sidecar takes the requests to or from a service.
    rules:
      - from: service
        to: service
        scope: interaction
        connection: call
        when: {span.role: inbound}
        other: &itself {when: {service.reporter: ""}}
      - from: service
        to: service
        scope: interaction
        connection: call
        from_side: server
        when: {span.role: outbound}
        other: *itself

  queries:
    brief: A service uses a database server, a database on it, or a cloud's table.
    rules:
      - {from: service, to: [db.server, database]}
      - {from: service, to: cloud.resource, when: {cloud.service.name: aws/dynamodb}}

  publishes_to:
    brief: A service sends messages to a topic, or to the service that was seen to receive them.
    rules:
      - {from: service, to: topic, when: {span.kind: producer}}
      - {from: service, to: service, scope: interaction, connection: messaging}
      - {from: service, to: topic, scope: interaction, connection: messaging, when: {messaging.destination.name: ""}}

  consumes_from:
    brief: A service receives messages from a topic.
    rules:
      - {from: service, to: topic, when: {span.kind: consumer}}
      - {from: service, to: topic, scope: interaction, connection: messaging, from_side: server}

  sends_with:
    brief: A service sends messages with a routing key.
    rules:
      - {from: service, to: routing.key, when: {span.kind: producer}, sources: [peer]}

  receives_with:
    brief: A service receives messages with a routing key.
    rules:
      - {from: service, to: routing.key, when: {span.kind: consumer}, sources: [peer]}

  delivers_to:
    brief: A message that was sent to one topic came from another, which is its subscription or the same queue.
    rules:
      - from: topic
        to: topic
        scope: interaction
        connection: messaging
        when: &scoped {messaging.destination.owner: .+}
        other: {when: *scoped}
      - from: topic
        to: topic
        scope: interaction
        connection: messaging
        when: &subscribed {messaging.system: gcp_pubsub}
        other: {when: *subscribed}

  connects_to:
    brief: Something opens connections to an address, or is set up to.
    rules:
      - {from: service, to: [address, cloud.service]}
      - {from: service, to: topic, when: {span.kind: client, aws.service: .+}, sources: [peer]}
      - {from: service, to: cloud.resource, unless: {cloud.service.name: aws/dynamodb|aws/lambda|.*/functions}}

  invokes:
    brief: A service is a client of an RPC service or a function.
    rules:
      - {from: service, to: cloud.resource, when: {cloud.service.name: aws/lambda|.*/functions}}
      - {from: service, to: rpc.service, when: {span.kind: client}}

  implements:
    brief: A service answers an RPC service.
    rules:
      - {from: service, to: rpc.service, when: {span.kind: server}}
      # Some servers do not name the RPC service that their clients do.
      - {from: service, to: rpc.service, scope: interaction, connection: call, from_side: server, when: {rpc.service: ""}}

  served_by:
    brief: What answered at an address.
    rules:
      - {from: address, to: service, scope: interaction, connection: call, other: {unless: {span.role: outbound}}}
      - {from: address, to: db.server}

  offers:
    brief: Clients name this together with the address or the cloud service.
    rules:
      - {from: address, to: [rpc.service, topic, cloud.service, cloud.resource]}
      - {from: cloud.service, to: [topic, cloud.resource]}

  names:
    brief: A client gives a service's name for its peer, and so for the address.
    rules:
      - {from: [service, address], to: service.peer, sources: [service_graph, peer]}

  exposes:
    brief: A service answers an endpoint, or a Kubernetes Service leads to it.
    rules:
      - {from: service, to: endpoint}
      - {from: k8s.service, to: [service, k8s.pod]}

  executes:
    brief: A service runs a transaction, or a process its program.
    rules:
      - {from: service, to: transaction}
      - {from: process, to: process.executable}

  contains:
    brief: Ownership and membership.
    rules:
      - {from: service.namespace, to: service}
      - {from: service, to: [service.instance, service.version]}
      - {from: db.server, to: database}
      - {from: vcs.repository, to: vcs.ref}
      - {from: cloud.region, to: cloud.zone}
      - {from: cloud.zone, to: [host, k8s.node]}
      - {from: k8s.cluster, to: [k8s.node, k8s.namespace]}
      - from: k8s.namespace
        to:
          - k8s.cronjob
          - k8s.daemonset
          - k8s.deployment
          - k8s.job
          - k8s.pod
          - k8s.replicaset
          - k8s.replicationcontroller
          - k8s.service
          - k8s.statefulset
      - {from: k8s.deployment, to: k8s.replicaset}
      - {from: k8s.deployment, to: k8s.pod, when: {k8s.replicaset.name: ""}}
      - {from: k8s.cronjob, to: k8s.job}
      - {from: k8s.cronjob, to: k8s.pod, when: {k8s.job.name: ""}}
      - {from: [k8s.replicaset, k8s.statefulset, k8s.daemonset, k8s.job, k8s.replicationcontroller], to: k8s.pod}
      - {from: k8s.pod, to: k8s.container}

  runs:
    brief: Where a service runs, and which version an instance is.
    rules:
      - from:
          - cloud.region
          - cloud.zone
          - faas.function
          - host
          - k8s.cronjob
          - k8s.daemonset
          - k8s.deployment
          - k8s.job
          - k8s.node
          - k8s.pod
          - k8s.pod.ip
          - k8s.replicationcontroller
          - k8s.statefulset
          - process
        to: service
      - {from: [host, k8s.pod, k8s.container, process], to: service.instance}
      - {from: [host, k8s.container], to: process}
      - {from: k8s.node, to: k8s.pod}
      - {from: service.instance, to: service.version}

  uses:
    brief: The runtime beneath a service, process or container.
    rules:
      - {from: [service, process], to: process.runtime}
      - {from: [service, k8s.container], to: container.runtime}

  instrumented_by:
    brief: What produces a service's telemetry.
    rules:
      - {from: service, to: [telemetry.sdk, telemetry.distro]}

  built_from:
    brief: The source of a service or of one of its versions.
    rules:
      - {from: service, to: vcs.repository}
      - {from: service.version, to: vcs.ref}
      - {from: service, to: vcs.ref, when: {service.version: ""}}
