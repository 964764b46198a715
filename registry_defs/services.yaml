attributes:
  service.name:
  service.namespace:
  service.instance.id:
  service.version:
  service.criticality: {type: enum}
  service.reporter:
    type: enum
    brief: Who names a service that does not name itself, a `sidecar` or a `peer`.
  http.request.method: {type: enum, synonyms: [http.method], span_kinds: [server]}
  http.route: {type: route, span_kinds: [server]}
  telemetry.sdk.name:
  telemetry.sdk.language: {type: enum}
  telemetry.sdk.version:
  telemetry.distro.name:
  telemetry.distro.version:
  vcs.repository.url.full:
    type: repository
    brief: Kept as host and path, so that the HTTPS and SSH forms agree and no credential is stored.
  vcs.repository.name:
  vcs.ref.head.revision: {synonyms: [vcs.repository.ref.revision]}
  vcs.ref.head.name: {synonyms: [vcs.repository.ref.name]}
  vcs.ref.type: {type: enum, synonyms: [vcs.ref.head.type]}

entities:
  service:
    brief: A logical service, over all its instances and environments.
    role: service
    placed: true
    identifying: [service.namespace, service.name]
    optional: [service.namespace]
    descriptive: [service.criticality]
    sources: &everywhere [service_graph, discovery, peer, declared]
    package: services
  service.namespace:
    brief: A group of services.
    identifying: [service.namespace]
    sources: *everywhere
    package: services
  service.instance:
    brief: One running copy of a service.
    identifying: [service.namespace, service.name, service.instance.id]
    optional: [service.namespace]
  service.version:
    brief: A release of a service.
    placed: true
    identifying: [service.namespace, service.name, service.version]
    optional: [service.namespace]
  endpoint:
    brief: An HTTP route that a service answers.
    identifying: [service.namespace, service.name, http.request.method, http.route]
    optional: [service.namespace, http.request.method]
    sources: [service_graph, peer]
  transaction:
    brief: Work that starts a trace without being a request, such as a scheduled job.
    identifying: [service.namespace, service.name, span.name]
    optional: [service.namespace]
    sources: [discovery]
  telemetry.sdk:
    brief: A release of a telemetry SDK.
    identifying: [telemetry.sdk.name, telemetry.sdk.language, telemetry.sdk.version]
    optional: [telemetry.sdk.language, telemetry.sdk.version]
  telemetry.distro:
    brief: A release of an agent or other distribution of an SDK.
    identifying: [telemetry.distro.name, telemetry.distro.version]
    optional: [telemetry.distro.version]
  vcs.repository:
    brief: A source repository.
    identifying: [vcs.repository.url.full]
    descriptive: [vcs.repository.name]
    sources: *everywhere
    package: devops
  vcs.ref:
    brief: A revision, under the branch or tag that it was built from.
    identifying: [vcs.repository.url.full, vcs.ref.head.name, vcs.ref.head.revision]
    optional: [vcs.repository.url.full, vcs.ref.head.name]
    descriptive: [vcs.ref.type]
    sources: *everywhere
    package: devops
