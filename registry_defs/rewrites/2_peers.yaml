# Newer and older ways to name an RPC service, a database and a peer.

attributes:
  rpc.system.name: {synonyms: [rpc.system]}
  rpc.method:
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
    - when: {rpc.method: '/?(?P<service>[^/ ]+)/(?P<method>[^/ ]+)', rpc.service: "", span.kind: client|server}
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
      set: {db.system.name: other_sql}

    - when: {db.namespace: '.*\|.*'}
      then:
        - when: {db.system.name: (?i)mssql|microsoft\.sql_server|.*sql ?server, db.namespace: '[^|]*\|(?P<name>.+)'}
          set: {db.namespace: "{name}"}
        - when: {db.system.name: (?i)oracle.*, db.namespace: '[^|]*\|(?P<name>[^|]+)\|.*'}
          set: {db.namespace: "{name}"}
        - when: {db.namespace: '(?P<name>[^|]+)\|.*'}
          set: {db.namespace: "{name}"}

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
