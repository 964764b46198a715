# Newer and older ways to name an RPC service, a database and a peer.

attributes:
  rpc.system.name: {synonyms: [rpc.system]}
  rpc.method:
  peer.ip.present: {type: presence, synonyms: [peer.ipv4, peer.ipv6]}
  jdbc.datasource.driver: {span_kinds: [client]}
  jdbc.present:
    type: presence
    synonyms: ["jdbc.query[0]", jdbc.query, jdbc.datasource.name, jdbc.datasource.driver, jdbc.row-count]
    span_kinds: [client]
  db.statement.present:
    type: presence
    synonyms: [db.query.text, db.statement, sql.query]
    span_kinds: [client]

evidence:
  rewrites:
    - when: {rpc.method: '/?(?P<service>[A-Za-z0-9_.$ -]+)/(?P<method>[A-Za-z0-9_.$-]+)', rpc.service: "", span.kind: client|server}
      unless: {rpc.system.name: jsonrpc}
      set: {rpc.service: "{service}", rpc.method: "{method}"}

    # Micrometer and Sleuth give a database's name as the remote service.
    - when: {jdbc.present: .+, db.system.name: ""}
      set: {db.system.name: jdbc}
      then:
        - when: {jdbc.datasource.driver: '.*\.(?P<system>postgresql|mysql|mariadb|h2|hsqldb|sqlite|db2)\..*'}
          set: {db.system.name: "{system}"}
        - {when: {db.namespace: ""}, set: {db.namespace: "{service.peer.name}"}}
        - set: {service.peer.name: ""}
    - when: {db.statement.present: .+, db.system.name: "", db.namespace: "", service.peer.name: .+}
      # Some clients report a query as the span of a service that stands for the database.
      unless: {service.name: (?i)mysql|mariadb|postgres(ql)?|redis|mongo(db)?|cassandra}
      set: {db.system.name: other_sql}

    # What may hold a login stays whole, so that the cuts for secrets still know it.
    - when: {db.namespace: '[^@=]*\|[^@=]*'}
      then:
        - when: {db.system.name: (?i)mssql|microsoft\.sql_server|.*sql ?server, db.namespace: '[^|]*\|(?P<name>.+)'}
          set: {db.namespace: "{name}"}
        - when: {db.system.name: (?i)oracle.*, db.namespace: '[^|]*\|(?P<name>[^|]+)\|.*'}
          set: {db.namespace: "{name}"}
        - when: {db.namespace: '(?P<name>[^|]+)\|.*'}
          set: {db.namespace: "{name}"}

    # Node gives the answer to a DNS look-up as a peer.
    - when: {peer.ip.present: .+, telemetry.sdk.language: nodejs, network.peer.port: "", component: ""}
      set: {network.peer.address: ""}

    # aiokafka gives its brokers as JSON.
    - when: {server.address: '\[?"(?P<first>[^"]+)".*'}
      set: {server.address: "{first}"}

    # Where the peer's name is all that a span gives, it stands for the host, and must differ by namespace.
    - when:
        service.peer.namespace: .+
        service.peer.name: .+
        server.address: ""
        url.full: ""
        http.host: ""
        peer.address: ""
      set: {server.address: "{service.peer.name}.{service.peer.namespace}"}
