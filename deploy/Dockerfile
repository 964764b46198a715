# One image for all of kgraph's own containers, for amd64 or arm64. From the repository's root:
#   docker build --file deploy/Dockerfile --tag kgraph:0.1.0 .

# The crawler renders charts and overlays with these.
FROM golang:1.26-bookworm AS renderers
ENV CGO_ENABLED=0 GOBIN=/renderers
RUN go install -trimpath -ldflags=-s helm.sh/helm/v4/cmd/helm@v4.2.0 \
 && go install -trimpath -ldflags=-s sigs.k8s.io/kustomize/kustomize/v5@v5.8.1

FROM python:3.11-slim-bookworm AS base
# Debian drops a version when it updates a package, so a pin would break the build.
# hadolint ignore=DL3008
RUN apt-get update \
 && apt-get install --yes --no-install-recommends curl git openjdk-17-jdk-headless openssh-client tini \
 && rm -rf /var/lib/apt/lists/*
ENV PATH=/opt/kgraph/bin:$PATH XDG_CACHE_HOME=/opt/kgraph/cache

FROM base AS build
# Flink has no wheel for arm64, so pip compiles it there.
# hadolint ignore=DL3008
RUN apt-get update \
 && apt-get install --yes --no-install-recommends gcc libc6-dev maven \
 && rm -rf /var/lib/apt/lists/*
WORKDIR /source
COPY . .
# pip also compiles the bytecode. The final image has no Maven, so it needs the jars of both Gremlin back ends.
RUN python -m venv /opt/kgraph \
 && pip install --no-cache-dir --constraint constraints.txt '.[all]' \
 && kgraph flink prepare \
 && KGRAPH_GREMLIN_BACKEND=arangodb kgraph gremlin --prepare

FROM base
COPY --from=renderers /renderers /usr/local/bin
COPY --from=build /opt/kgraph /opt/kgraph
# Python's image leaves out the standard library's bytecode. A new volume takes its folder's owner.
RUN python -m compileall -q -x '/(test|tests|site-packages)/' /usr/local/lib/python3.11 \
 && useradd --uid 10001 --user-group --home-dir /var/lib/kgraph kgraph \
 && install -d -o kgraph -g kgraph /var/lib/kgraph /var/lib/flink /var/backups/kgraph
ENV HOME=/var/lib/kgraph KGRAPH_HOME=/var/lib/kgraph
WORKDIR /var/lib/kgraph
USER 10001:10001
ENTRYPOINT ["tini", "--", "kgraph"]
CMD ["--help"]
