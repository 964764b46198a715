name: Image and Compose

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  end-to-end:
    strategy:
      fail-fast: false
      matrix:
        machine: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.machine }}
    timeout-minutes: 45
    env:
      COMPOSE_FILE: deploy/compose/compose.yaml
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - run: pip install -c constraints.txt -e '.[gremlin,dev]'
      - name: Make the secrets
        run: deploy/compose/make-env.sh && cat deploy/compose/.env >>"$GITHUB_ENV"
      - name: Build the image
        run: docker compose build
      - name: It does not run as root, and has the crawler's programs
        run: >-
          docker run --rm --network none --read-only --entrypoint sh kgraph:0.1.0
          -ec 'test "$(id -u)" != 0; git version; helm version; kustomize version'
      - name: Start the stack
        run: docker compose up --detach --wait --wait-timeout 900
      - name: A call goes from the Collector to the explorer and Gremlin
        run: python -m tests.deploy.smoke
      - name: The reader cannot write, and the indexer cannot change the schema
        run: |
          refuses() {
            docker compose exec -T explorer curl --silent --output /dev/null --write-out '%{http_code}' \
              --user "$1" --data "$3" "http://arangodb:8529/_db/kgraph/_api/$2" | grep -x 403
          }
          refuses "kgraph-reader:$ARANGO_READER_PASSWORD" document/service '{}'
          refuses "kgraph-indexer:$ARANGO_INDEXER_PASSWORD" collection '{"name": "another"}'
      - name: Dagster resumes the job after all has been down
        run: |
          docker compose down
          docker compose up --detach --wait --wait-timeout 900
          python -m tests.deploy.smoke
      - if: failure()
        run: docker compose ps --all && docker compose logs --tail 300
