# All of kgraph on one machine. Run ./make-env.sh first; docs/deploying.md has the rest.
name: kgraph

x-kgraph: &kgraph
  image: kgraph:0.1.0
  pull_policy: never
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # The JVMs unpack native libraries and load them from there.
  tmpfs: ["/tmp:exec", "/var/lib/kgraph:exec,uid=10001"]
  volumes:
    - &config ./config:/etc/kgraph:ro

x-settings: &settings
  KGRAPH_CONFIG: /etc/kgraph/kgraph.toml
  KGRAPH_MONITORING_HOST: 0.0.0.0
  KGRAPH_MONITORING_PORT: "9464"
  KGRAPH_MONITORING_LOG_FORMAT: json

x-kafka: &kafka
  KGRAPH_KAFKA_BOOTSTRAP_SERVERS: kafka:9092

x-flink: &flink
  KGRAPH_FLINK_URL: http://jobmanager:8081
  KGRAPH_FLINK_STATE_DIR: /var/lib/flink

x-as-reader: &as-reader
  KGRAPH_ARANGO_URL: http://arangodb:8529
  KGRAPH_ARANGO_USERNAME: kgraph-reader
  KGRAPH_ARANGO_PASSWORD: ${ARANGO_READER_PASSWORD:?run make-env.sh}

x-as-indexer: &as-indexer
  KGRAPH_ARANGO_URL: http://arangodb:8529
  KGRAPH_ARANGO_USERNAME: kgraph-indexer
  KGRAPH_ARANGO_PASSWORD: ${ARANGO_INDEXER_PASSWORD:?run make-env.sh}

x-dagster: &dagster
  KGRAPH_DAGSTER_POSTGRES_URL: postgresql://dagster@postgres:5432/dagster
  PGPASSWORD: ${POSTGRES_PASSWORD:?run make-env.sh}
  KGRAPH_DAGSTER_START_JOB: "true"
  KGRAPH_DAGSTER_REGISTRY_SCHEDULE: "* * * * *"
  KGRAPH_BACKUP_FOLDER: /var/backups/kgraph
  KGRAPH_GREMLIN_URL: ws://gremlin:8182/gremlin
  KGRAPH_GREMLIN_PASSWORD: ${GREMLIN_PASSWORD:?run make-env.sh}

x-patience: &patience
  interval: 15s
  timeout: 10s
  start_period: 5m

x-is-ready: &is-ready
  <<: *patience
  test: [CMD, curl, -fsS, "http://127.0.0.1:9464/readyz"]

x-after-migration: &after-migration
  migrate: {condition: service_completed_successfully}

services:
  collector-config:
    <<: *kgraph
    command: [registry, generate, --out, /var/lib/kgraph/generated]
    restart: "no"
    environment: *settings
    tmpfs: [/tmp]
    volumes: [*config, "collector:/var/lib/kgraph"]

  collector:
    image: otel/opentelemetry-collector-contrib:0.166.0
    command: [--config=/var/lib/kgraph/generated/collector.yaml]
    restart: unless-stopped
    # Its memory limiter works in shares of this.
    mem_limit: 2g
    environment:
      <<: *kafka
      KGRAPH_COLLECTOR_HOST: 0.0.0.0
    ports: ["127.0.0.1:4317:4317", "127.0.0.1:4318:4318"]
    volumes: ["collector:/var/lib/kgraph:ro"]
    depends_on:
      collector-config: {condition: service_completed_successfully, restart: true}
      kafka: {condition: service_healthy}

  # In place of the Collector, where senders must show a token.
  receiver:
    <<: *kgraph
    profiles: [receiver]
    command: [serve, --no-ui, --host, 0.0.0.0]
    environment:
      <<: [*settings, *kafka, *as-indexer]
      KGRAPH_RECEIVER_TOKEN: ${RECEIVER_TOKEN:?run make-env.sh}
    healthcheck: *is-ready
    ports: ["127.0.0.1:14317:4317", "127.0.0.1:14318:4318"]
    depends_on: *after-migration

  # Flink and Dagster have no login, so their ports are not published.
  jobmanager:
    <<: *kgraph
    command: [flink, jobmanager, --host, 0.0.0.0, --advertise, jobmanager, --allow-anonymous]
    environment:
      <<: [*settings, *kafka]
    healthcheck:
      <<: *patience
      test: [CMD, curl, -fsS, "http://127.0.0.1:8081/overview"]
    volumes: [*config, "flink-state:/var/lib/flink"]

  taskmanager:
    <<: *kgraph
    command: [flink, taskmanager, --host, 0.0.0.0, --jobmanager, "jobmanager:6123", --allow-anonymous]
    environment:
      <<: [*settings, *kafka]
    # RocksDB's working files belong on a disk.
    tmpfs: ["/tmp:exec"]
    volumes: [*config, "flink-state:/var/lib/flink", /var/lib/kgraph]

  migrate:
    <<: *kgraph
    build: {context: ../.., dockerfile: deploy/Dockerfile}
    command: [migrate]
    restart: "no"
    environment:
      <<: *settings
      KGRAPH_ARANGO_URL: http://arangodb:8529
      KGRAPH_ARANGO_USERNAME: kgraph-migrator
      KGRAPH_ARANGO_PASSWORD: ${ARANGO_MIGRATOR_PASSWORD:?run make-env.sh}
    depends_on:
      arangodb: {condition: service_healthy}

  indexer:
    <<: *kgraph
    command: [indexer]
    environment:
      # It also reports the job's state to Prometheus.
      <<: [*settings, *kafka, *flink, *as-indexer]
    healthcheck: *is-ready
    depends_on: *after-migration

  gremlin:
    <<: *kgraph
    command: [gremlin, --host, 0.0.0.0]
    environment:
      <<: [*settings, *as-reader]
      KGRAPH_GREMLIN_PASSWORD: ${GREMLIN_PASSWORD:?run make-env.sh}
    healthcheck: *is-ready
    ports: ["127.0.0.1:8182:8182"]
    depends_on: *after-migration

  explorer:
    <<: *kgraph
    command: [ui, --host, 0.0.0.0]
    environment:
      <<: [*settings, *as-reader]
      KGRAPH_EXPLORER_TOKEN: ${EXPLORER_TOKEN:?run make-env.sh}
    healthcheck: *is-ready
    ports: ["127.0.0.1:8470:8470"]
    depends_on: *after-migration

  # Runs execute here. Of the parts that keep running, it alone has the migrator's account.
  dagster-daemon:
    <<: *kgraph
    command: [dagster, --only, daemon]
    environment:
      <<: [*settings, *kafka, *flink, *as-indexer, *dagster]
      KGRAPH_ARANGO_MIGRATOR_USERNAME: kgraph-migrator
      KGRAPH_ARANGO_MIGRATOR_PASSWORD: ${ARANGO_MIGRATOR_PASSWORD:?run make-env.sh}
    healthcheck:
      <<: *patience
      test: [CMD, kgraph, dagster, --check]
      interval: 1m
      timeout: 45s
    tmpfs: []
    volumes:
      - *config
      - dagster:/var/lib/kgraph
      - dagster-tmp:/tmp
      - flink-state:/var/lib/flink
      - backups:/var/backups/kgraph
    depends_on:
      # The first to start makes Dagster's tables.
      dagster-webserver: {condition: service_healthy}
      arangodb: {condition: service_healthy}
      jobmanager: {condition: service_healthy}
      kafka: {condition: service_healthy}

  # It finds the runs' logs in the daemon's data folder, and ends a run through a socket in /tmp.
  dagster-webserver:
    <<: *kgraph
    command: [dagster, --only, webserver, --host, 0.0.0.0, --allow-anonymous]
    environment:
      <<: [*settings, *kafka, *flink, *as-reader, *dagster]
    healthcheck:
      <<: *patience
      test: [CMD, curl, -fsS, "http://127.0.0.1:3000/server_info"]
    tmpfs: []
    volumes: [*config, "dagster:/var/lib/kgraph", "dagster-tmp:/tmp"]
    depends_on:
      postgres: {condition: service_healthy}

  kafka:
    image: apache/kafka:4.2.2
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://0.0.0.0:9092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
    healthcheck:
      <<: *patience
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/9092"]
    volumes: ["kafka:/var/lib/kafka/data"]

  # Read its licence before you use it in earnest: see docs/store.md.
  arangodb:
    image: arangodb:3.12
    restart: unless-stopped
    environment:
      ARANGO_ROOT_PASSWORD: ${ARANGO_ROOT_PASSWORD:?run make-env.sh}
      ARANGO_MIGRATOR_PASSWORD: ${ARANGO_MIGRATOR_PASSWORD:?run make-env.sh}
      ARANGO_INDEXER_PASSWORD: ${ARANGO_INDEXER_PASSWORD:?run make-env.sh}
      ARANGO_READER_PASSWORD: ${ARANGO_READER_PASSWORD:?run make-env.sh}
    healthcheck:
      <<: *patience
      test: [CMD, wget, -qO-, "http://127.0.0.1:8529/_admin/server/availability"]
    volumes:
      - arangodb:/var/lib/arangodb3
      - ../arangodb/accounts.js:/docker-entrypoint-initdb.d/accounts.js:ro

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: dagster
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run make-env.sh}
    healthcheck:
      <<: *patience
      test: [CMD, pg_isready, --host=127.0.0.1, --username=dagster]
    volumes: ["postgres:/var/lib/postgresql/data"]

volumes:
  arangodb:
  backups:
  collector:
  dagster:
  dagster-tmp:
  flink-state:
  kafka:
  postgres:
