name: ArangoDB

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  real-server:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    env:
      KGRAPH_TEST_ARANGO_URL: http://127.0.0.1:8529
      KGRAPH_TEST_ARANGO_PASSWORD: only-for-tests
    services:
      arangodb:
        image: arangodb:3.12
        env:
          ARANGO_ROOT_PASSWORD: only-for-tests
        ports:
          - 8529:8529
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: "17"
      # The tests run deploy/arangodb/accounts.js with it.
      - uses: actions/setup-node@v4
        with:
          node-version: "22"
      # pytest imports every test module before it selects, and in CI a missing extra is a failure.
      - run: pip install -c constraints.txt -e '.[all,dev]'
      - name: Wait for the server
        run: >-
          curl --fail --silent --show-error --retry 60 --retry-delay 1 --retry-all-errors
          --user "root:$KGRAPH_TEST_ARANGO_PASSWORD" "$KGRAPH_TEST_ARANGO_URL/_api/version"
      - run: pytest -k arango_server
