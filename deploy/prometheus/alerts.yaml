# What to do about each is in docs/monitoring.md.
# Several parts export the graph's figures, so those rules take one value for each `namespace` label.
groups:
  - name: kgraph-parts
    rules:
      - alert: KgraphPartDown
        expr: up{job=~".*kgraph.*"} == 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job }} at {{ $labels.instance }} does not answer."
      - alert: KgraphNotScraped
        expr: absent(kgraph_part_info)
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: No part of kgraph is being scraped.
      - alert: KgraphPartNotReady
        expr: kgraph_part_ready == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} at {{ $labels.instance }} is alive, but not doing its work."
      - alert: KgraphCannotReach
        expr: kgraph_probe_success{probe!="counts"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job }} at {{ $labels.instance }} gets no answer from {{ $labels.probe }}."

  - name: kgraph-graph
    rules:
      - alert: KgraphGraphStale
        expr: max by (namespace) (kgraph_graph_stale) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The graph no longer follows live traces, and nothing expires.
      - alert: KgraphServicesVanished
        expr: |
          max by (namespace) (kgraph_graph_nodes{type="service"})
            < max by (namespace) (max_over_time(kgraph_graph_nodes{type="service"}[2h])) / 2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The graph has lost over half of its services, and has {{ $value }} left."
      - alert: KgraphCapReached
        expr: |
          max by (namespace) (
            increase(kgraph_lifecycle_elements_over_cap_total[15m])
              + increase(kgraph_lifecycle_contributors_over_cap_total[15m])
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: An attribute has too many values, so the graph leaves some out.
      - alert: KgraphReplicaBehind
        expr: kgraph_gremlin_replica_lag_seconds > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Gremlin at {{ $labels.instance }} answers from {{ $value | humanizeDuration }} ago."

  - name: kgraph-receiver
    rules:
      - alert: KgraphReceiverRefusing
        expr: |
          rate(kgraph_receiver_throttled_requests_total[5m])
            + rate(kgraph_receiver_unauthorized_requests_total[5m])
            + rate(kgraph_receiver_oversized_requests_total[5m])
            + rate(kgraph_receiver_bad_requests_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The receiver at {{ $labels.instance }} keeps refusing requests."
      - alert: KgraphPairingLow
        expr: |
          increase(kgraph_receiver_unpaired_total[15m]) > 100
            and increase(kgraph_receiver_unpaired_total[15m]) > increase(kgraph_receiver_pairs_total[15m])
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The receiver at {{ $labels.instance }} pairs under half of the calls that it sees."
      - alert: KgraphPairingWindowFull
        expr: rate(kgraph_receiver_dropped_early_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The receiver at {{ $labels.instance }} lets spans go before their partners come."

  - name: kgraph-streaming
    rules:
      - alert: KgraphJobNotRunning
        expr: max by (namespace) (kgraph_job_state{state="running"}) == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: The Flink job is not running, so evidence waits in Kafka.
      - alert: KgraphJobRestarting
        expr: max by (namespace) (increase(kgraph_job_restarts_total[30m])) > 5
        labels: {severity: warning}
        annotations:
          summary: The Flink job keeps restarting.
      - alert: KgraphCheckpointOverdue
        expr: min by (namespace) (kgraph_job_checkpoint_age_seconds) > 300
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "The Flink job's newest checkpoint is {{ $value | humanizeDuration }} old."
      - alert: KgraphNotIndexing
        expr: max by (namespace) (kgraph_indexer_state{state="indexing"}) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No indexer is writing to the store.
      - alert: KgraphStoreNeedsRebuild
        expr: max by (namespace) (kgraph_indexer_needs_rebuild) == 1
        labels: {severity: warning}
        annotations:
          summary: The store may hold elements that are gone.
      - alert: KgraphConsumerBehind
        expr: |
          max by (namespace, consumer) (kgraph_consumer_lag_records{consumer=~"job|indexer"}) > 1000
            and max by (namespace, consumer) (deriv(kgraph_consumer_lag_records[10m])) > -0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.consumer }} is {{ $value }} records behind, and not catching up."
      - alert: KgraphDeadLetters
        expr: max by (namespace) (increase(kgraph_dead_letters_total[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: Records could not be read, and were set aside.
