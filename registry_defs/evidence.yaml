# How spans become evidence, for the Collector and the built-in receiver alike.

evidence:
  metrics:
    service_graph: traces_service_graph_request_total
    discovery: semconv.graph.discovery.calls
    peer: semconv.graph.peer.calls
  service: [k8s.namespace.name, service.namespace, service.name]
  environment: deployment.environment.name
  namespace: k8s.namespace.name
  reporter: service.reporter

  connections:
    call: {connection_type: "", client: client, server: server}
    messaging: {connection_type: messaging_system, client: producer, server: consumer}
    database: {connection_type: database, client: client, server_names: db.namespace}

  # The conventions let a span that sends or fetches messages be a client span.
  span_kind:
    - when: {span.kind: client, messaging.operation.type: receive|process|deliver}
      value: consumer
    - when: {span.kind: client, messaging.operation.type: send|publish|create}
      value: producer
    - when: {span.kind: internal, gen_ai.provider.name: .+}
      value: client

  # The first candidate with a host names the peer. The first with that host and a port gives the port.
  peer_address:
    host: server.address
    port: server.port
    candidates:
      - {host: server.address, port: server.port}
      - {host: url.full}
      - {host: http.host}
      - {host: peer.address, port: server.port}
      - {host: service.peer.name, port: server.port}
      - {host: network.peer.address, port: network.peer.port}

attributes:
  span.kind:
    type: enum
  span.role:
    type: enum
    brief: "`inbound` or `outbound` for the span of a sidecar, and `browser` for that of a web page."
  span.name:
    type: operation
    brief: Only the words that name an operation, without arguments.
  deployment.environment.name:
    synonyms: [deployment.environment]
    brief: Part of provenance, never of an identity.
