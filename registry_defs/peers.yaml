# What a span says about the other end. One side is enough, so these outlive a peer that sends nothing.

attributes:
  # A server span's own idea of its address is never used: proxies pass the caller's Host header on.
  server.address:
    type: name
    synonyms: [net.peer.name, peer.hostname]
    span_kinds: &outgoing [client, producer, consumer]
  server.port: {type: int, synonyms: [net.peer.port, peer.port], span_kinds: *outgoing}
  url.full: {synonyms: [http.url], span_kinds: *outgoing, brief: Read only for its host and port.}
  http.host: {synonyms: [http.authority], span_kinds: *outgoing, brief: Read only for its host and port.}
  peer.address: {span_kinds: [client, producer], brief: Read only for its host and port.}
  network.peer.address: {synonyms: [net.sock.peer.addr, net.peer.ip, peer.ipv4, peer.ipv6], span_kinds: *outgoing}
  network.peer.port: {type: int, synonyms: [net.sock.peer.port, net.peer.port, peer.port], span_kinds: *outgoing}
  service.peer.name: {type: name, synonyms: [peer.service], span_kinds: *outgoing}
  service.peer.namespace: {type: name, span_kinds: *outgoing}
  rpc.service: {type: name, span_kinds: [client, server]}
  db.system.name: {type: enum, synonyms: [db.system, db.type], span_kinds: [client]}
  db.namespace: {type: name, synonyms: [db.name, db.instance], span_kinds: [client]}
  messaging.system: {type: enum, span_kinds: *outgoing}
  messaging.operation.type: {type: enum, synonyms: [messaging.operation], span_kinds: *outgoing}
  messaging.destination.name:
    type: name
    synonyms:
      - messaging.destination
      - messaging.source.name
      - message_bus.destination
      - kafka.topic
      - rabbit.exchange
      - jms.queue
      - jms.topic
      - bullmq.queue.name
    span_kinds: *outgoing
  messaging.destination.temporary:
    type: boolean
    synonyms: [messaging.temp_destination]
    span_kinds: *outgoing
  messaging.destination.anonymous: {type: boolean, span_kinds: *outgoing}
  messaging.routing_key: {type: name, span_kinds: *outgoing, brief: The plain words that start a routing key.}

  server.scope:
    brief: Where a host name has its meaning. Absent for names that mean the same everywhere.
    derive:
      - when: {server.address: '(.+\.)?localhost|127(\.\d+){3}|0\.0\.0\.0|::1?'}
        value: &caller service/{service.namespace}/{service.name}
      - when: {server.address: &short '[^.:]+', k8s.namespace.name: .+}
        value: k8s/{k8s.cluster.name}/{k8s.namespace.name}
      - when: {server.address: *short, compose.project: .+}
        value: compose/{compose.project}
  db.server.name:
    type: name
    brief: The server's host or, when a span names none, the database system.
    derive:
      - {when: {db.system.name: .+, server.address: .+}, value: "{server.address}"}
      - {when: {db.namespace: .+, server.address: .+}, value: "{server.address}"}
      - {when: {db.system.name: .+}, value: "{db.system.name}"}
      - {when: {db.namespace: .+}, value: "{db.namespace}"}
  db.server.scope:
    brief: As `server.scope`. A server without a host is known only to its caller.
    derive:
      - {when: {server.address: .+}, value: "{server.scope}"}
      - {value: *caller}
  messaging.destination.owner:
    brief: Where, and to which service, a queue belongs whose name unrelated applications have too.
    derive:
      - {when: {cloud.resource.home: .+}, value: ""}
      - {unless: {messaging.destination.name: (queues:)?default|celery|mailers|nameko-rpc|easy_net_q_rpc}, value: ""}
      - {when: {k8s.namespace.name: .+}, value: "{k8s.namespace.name}/{service.name}"}
      - {when: {compose.project: .+}, value: "{compose.project}/{service.name}"}
      - {value: "{service.namespace}/{service.name}"}
  messaging.destination.scope:
    brief: What keeps topics of one name and system apart.
    derive:
      - {when: {cloud.resource.home: .+}, value: "{cloud.resource.home}"}
      - {value: "{messaging.destination.owner}"}
  routing.key.words:
    type: name
    brief: A span that gives no key may have used any, which is `*`.
    derive:
      - {when: {messaging.routing_key: .+}, value: "{messaging.routing_key}"}
      - {when: {messaging.system: rabbitmq}, value: "*"}

entities:
  address:
    brief: A host and port that something connects to.
    role: address
    identifying: [server.scope, server.address, server.port]
    optional: [server.scope, server.port]
    descriptive: [service.peer.name, server.cloud.service]
    sources: &peers [service_graph, peer, declared]
    short_lived: &numeric {when: {server.address: '\d+(\.\d+){3}|.*:.*'}, ttl: 1h}
  db.server:
    brief: A database server or cache.
    role: server
    identifying: [db.server.scope, db.server.name, server.port]
    optional: [db.server.scope, server.port]
    descriptive: [db.system.name]
    sources: *peers
    short_lived: *numeric
  database:
    brief: A database on a server.
    identifying: [db.server.scope, db.server.name, server.port, db.namespace]
    optional: [db.server.scope, server.port]
    sources: *peers
    short_lived: *numeric
  topic:
    brief: A topic, queue or exchange.
    role: topic
    identifying: [messaging.system, messaging.destination.name]
    optional: [messaging.system]
    qualifier: messaging.destination.scope
    descriptive: [messaging.destination.owner, cloud.resource.home]
    unless: &lasting {messaging.destination.temporary: "true", messaging.destination.anonymous: "true"}
    sources: *peers
  routing.key:
    brief: A key with which messages go through an exchange.
    identifying: [messaging.destination.name, routing.key.words]
    unless: *lasting
    sources: [peer]
  service.peer:
    brief: A service as its clients name it.
    identifying: [service.peer.namespace, service.peer.name]
    optional: [service.peer.namespace]
    when: {db.server.name: "", messaging.system: ""}
    sources: [service_graph, peer]
  rpc.service:
    brief: An RPC interface, whoever implements it.
    role: interface
    identifying: [rpc.service]
    sources: *peers
    package: services
