"""Image names, and whether an image is a team's own or one that anybody runs."""

import re
from functools import lru_cache

from kgraph_platform.crawler.formats.common.withheld import Disclosures
from kgraph_platform.crawler.formats.common.word_sets import word_set
from kgraph_platform.regexes import regex

# Anybody may run these, so they say nothing of which service a workload is, unless the source builds them.
# The last part of an image's name, whoever publishes it.
STOCK_SOFTWARE = word_set("""
    activemq adminer akhq alertmanager alpine amazoncorretto amazonlinux arangodb axonserver azurite bash
    busybox caddy cadvisor cassandra centos chronograf clickhouse clickhouse-server cloud-sql-proxy cockroach
    composer consul coredns couchbase couchdb curl debezium debian docker drupal dynamodb-local
    eclipse-mosquitto eclipse-temurin elasticsearch emqx envoy etcd fedora flagd flink fluent-bit fluentd
    flyway gce-proxy ghost gitea golang gradle grafana haproxy hazelcast hello-world httpd influxdb jaeger
    java jenkins jetty joomla kafdrop kafka kafka-ui keycloak kibana kong kowl kube-rbac-proxy
    kube-state-metrics kubectl liquibase localstack locust logstash loki mailcatcher maildev mailhog mailpit
    mariadb matomo maven mediawiki meilisearch memcached minio mongo mongo-express mongodb mosquitto mysql
    mysql-server nacos-server nats nats-streaming neo4j nextcloud nginx nginx-unprivileged node node-exporter
    oauth2-proxy odoo ollama openjdk openldap openresty opensearch opentelemetry-collector
    opentelemetry-collector-contrib pause percona perl pgadmin4 pgbouncer pgvector php phpmyadmin postgis
    postgres postgresql prometheus python qdrant rabbitmq redis redis-commander redis-stack redisinsight
    redmine redpanda registry rethinkdb ruby rust seata-server seaweedfs sentinel-dashboard seq smtp4dev solr
    sonarqube spark swagger-ui telegraf tempo timescaledb tomcat traefik typesense ubuntu valkey varnish vault
    wiremock wordpress zipkin zookeeper
""")
# The first part of an image's name, or its registry.
_STOCK_PUBLISHERS = word_set("""
    amazon apache bitnami bitnamilegacy bitnamisecure certbot clickhouse cloudflare cloudnative-pg
    confluentinc coreos curlimages daprio datadog debezium docker.elastic.co elastic envoyproxy fluent
    gcr.io/google-containers gcr.io/google_containers grafana hashicorp hazelcast istio jaegertracing jetstack
    jhipster jwilder k8s.gcr.io library linkerd linuxserver mcr.microsoft.com microsoft minio nginxinc
    nginxproxy oliver006 opensearchproject openzipkin otel percona portainer prom prometheus
    prometheus-operator prometheuscommunity provectuslabs rancher redis redislabs registry.access.redhat.com
    registry.k8s.io registry.redhat.io selenium strimzi temporalio wurstmeister
""")
# These run whatever code they are given.
_RUNTIME = regex(
    r"node|nodejs|bun|deno|python|php|ruby|golang|rust|perl|java|maven|gradle|composer|tomcat|jetty|sdk|aspnet"
    r"|.*(jdk|jre|temurin|corretto).*"
)
_SYSTEMS = {"alpine", "amazonlinux", "bash", "busybox", "centos", "debian", "fedora", "ubuntu"}


def image_name(reference: str, disclosures: Disclosures) -> str:
    """Without the tag or digest, as traces give it."""
    # A tag that is cut off first need not be disclosed.
    return _untagged(disclosures.plain(_untagged(reference)))


def _untagged(reference: str) -> str:
    return re.sub(r"(:[^/]*)?$", "", reference.partition("@")[0], count=1)


def without_registry(image: str) -> str:
    host, slash, rest = image.lower().partition("/")
    return rest if slash and (re.search("[.:]", host) or host in ("", "localhost")) else image.lower()


def without_version(name: str) -> str:
    return re.sub(r"-v\d+$", "", name)


@lru_cache(maxsize=4096)
def is_stock(image: str) -> bool:
    parts = image.lower().split("/")
    publishers = {parts[0], "/".join(parts[:2]), without_registry(image).partition("/")[0]}
    return parts[-1] in STOCK_SOFTWARE or (len(parts) > 1 and not publishers.isdisjoint(_STOCK_PUBLISHERS))


def is_runtime(image: str) -> bool:
    return bool(_RUNTIME.fullmatch(image.lower().rpartition("/")[2]))


def is_infrastructure(image: str) -> bool:
    """Whether it is a stock server, such as a proxy or a database, which runs none of the source's code."""
    name = image.lower().rpartition("/")[2]
    is_server = name in STOCK_SOFTWARE or (
        is_stock(image) and not re.search("microsoft|redhat|library", image)
    )
    return is_server and name not in _SYSTEMS and not is_runtime(image)


def software_of(image: str) -> str:
    """The same for `postgres` and `bitnami/postgresql`."""
    return image.rpartition("/")[2].removesuffix("ql").removesuffix("db")


def are_alike(one: str, other: str) -> bool:
    """Whether one name only adds words to the other, as `pay-debug` does to `acme/pay`."""
    own, theirs = (set(re.findall("[a-z0-9]+", name.lower().rpartition("/")[2])) for name in (one, other))
    return own <= theirs or theirs <= own
