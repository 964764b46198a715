# Whose span it is.

attributes:
  component: {brief: OpenTracing's name for the library or program that made a span.}
  container.name:
  envoy.node.id: {synonyms: [node_id]}
  envoy.cluster: {synonyms: [upstream_cluster.name, upstream_cluster]}
  istio.canonical_service:
  linkerd.direction: {synonyms: [direction]}
  istio.present: {type: presence, synonyms: [istio.mesh_id, istio.canonical_service]}
  linkerd.present: {type: presence, synonyms: [linkerd.io/control-plane-ns, linkerd.io/workload-ns]}
  browser.present:
    type: presence
    synonyms: [browser.platform, browser.language, browser.mobile, splunk.rumVersion]
  workload.fallback:
    synonyms: [container.label.com.docker.compose.service, aws.ecs.task.family]
    brief: The name of a workload outside Kubernetes.

evidence:
  rewrites:
    # Any Envoy may be a sidecar. It counts as one only where another service runs in its workload.
    - when: {k8s.container.name: istio-proxy|envoy(-sidecar)?|kuma-sidecar|consul-dataplane}
      set: &envoy {component: proxy, service.reporter: sidecar}
    - {when: {istio.present: .+}, set: *envoy}
    - when: {component: proxy}
      unless: {envoy.cluster: ""}
      set: {service.reporter: sidecar}
    - when: {component: proxy, envoy.node.id: .+}
      # Here the peer is the caller, even on a client span.
      set: {service.reporter: sidecar, peer.address: ""}
    - when: {component: proxy, service.reporter: sidecar}
      then:
        - when: {envoy.cluster: '(?i)(inbound[|p]|cds_ingress_|local[-_]?(service|app|host)).*'}
          set: {span.role: inbound}
        - when: {envoy.cluster: cds_egress_.*}
          set: {span.role: outbound}

        # Istio calls each proxy `app.namespace`. Only a proxy's first span has the node id.
        - when: {envoy.node.id: '(sidecar|router)~(?P<ip>[^~]*)~(?P<pod>[^~]+)\.(?P<namespace>[^.~]+)~.*'}
          set: {k8s.pod.ip: "{ip}", k8s.pod.name: "{pod}", k8s.namespace.name: "{namespace}"}
        - {when: {envoy.node.id: (sidecar|router|waypoint)~.*}, set: &istio {istio.present: "true"}}
        - {when: {envoy.cluster: '(in|out)bound(-vip)?\|.*|(Inbound)?PassthroughCluster.*'}, set: *istio}
        - when: {istio.present: .+, service.name: '.+\.(?P<namespace>[^.]+)', k8s.namespace.name: ""}
          set: {k8s.namespace.name: "{namespace}"}
        - when: {istio.present: .+, service.name: '(?P<app>.+)\.[^.]+'}
          set: {service.name: "{app}"}
        - when: {service.name: istio-proxy, istio.canonical_service: .+}
          set: {service.name: "{istio.canonical_service}"}
        - when: {envoy.node.id: sidecar~.*, span.kind: server}
          unless: {envoy.cluster: 'outbound\|.*|(Passthrough|BlackHole)Cluster.*'}
          set: {span.role: inbound}
        - when: {envoy.node.id: sidecar~.*, span.role: ""}
          set: {span.role: outbound}

        # A gateway is a service of its own. Its URL is the public one, and its cluster is the back end.
        - when: {envoy.node.id: (router|waypoint)~.*}
          set: {service.reporter: ""}
        - when: {envoy.cluster: 'outbound\|(?P<port>[0-9]+)\|[^|]*\|(?P<host>[^|;]+);?', span.kind: client}
          unless: {envoy.node.id: sidecar~.*}
          set: {server.address: "{host}", server.port: "{port}"}
        # A waypoint serves many workloads. For each request it is the sidecar of the one that is called.
        - when: {envoy.cluster: 'inbound-vip\|[^|]*\|[^|]*\|(?P<name>[^.|]+)\.(?P<namespace>[^.|]+)\.svc\..*'}
          set:
            service.name: "{name}"
            k8s.namespace.name: "{namespace}"
            k8s.deployment.name: ""
            k8s.pod.name: ""
            k8s.pod.ip: ""
            service.reporter: sidecar
            span.role: inbound

    - when: {linkerd.direction: inbound|outbound}
      then:
        - {when: {service.name: linkerd-proxy}, set: &linkerd {linkerd.present: "true"}}
        - {when: {k8s.container.name: linkerd-proxy}, set: *linkerd}
        - {when: {linkerd.present: .+}, set: {service.reporter: sidecar, span.role: "{linkerd.direction}"}}
        - {when: {linkerd.present: .+, k8s.pod.name: ""}, set: {k8s.pod.name: "{host.name}"}}
        # Newer proxies have the name of the Helm release, which many workloads share.
        - {when: {linkerd.present: .+, k8s.pod.name: .+}, set: {service.name: linkerd-proxy}}

    # An inbound proxy connects only to the workload beside it.
    - when: {span.role: inbound}
      set: {server.address: "", url.full: "", http.host: "", network.peer.address: "", service.peer.name: ""}

    # A proxy names only its pod, from whose name that of the workload follows.
    - when: {service.reporter: sidecar}
      then:
        - when:
            k8s.pod.name: &of_deployment '(?P<name>.+)-[b-df-hj-np-tv-z0-9]{5,10}-[b-df-hj-np-tv-z0-9]{5}'
            k8s.deployment.name: ""
            k8s.cronjob.name: ""
          set: {k8s.deployment.name: "{name}"}
        - when: {k8s.pod.name: '(?P<name>.+)-[0-9]{1,3}', k8s.statefulset.name: "", k8s.deployment.name: ""}
          set: {k8s.statefulset.name: "{name}"}

    # A name that every unnamed program or proxy has gives way to that of the workload. The last one wins.
    - when:
        service.name: "(?i)|unknown([-_ ]?service(:.*)?)?|otlpresourcenoservicename|(missing|empty)-service-name\
          |unnamed-.*-service|__root__|application|linkerd-proxy|istio-proxy|envoy([-_](sidecar|proxy))?"
      then:
        - {when: {container.name: '/?(?P<name>.+?)([-_][0-9]+)?'}, set: {service.name: "{name}"}}
        - {when: {k8s.pod.name: '(?P<name>.+)-([0-9]{1,3}|[b-df-hj-np-tv-z0-9]{5})'}, set: {service.name: "{name}"}}
        - {when: {k8s.pod.name: *of_deployment}, set: {service.name: "{name}"}}
        - {when: {k8s.replicaset.name: '(?P<name>.+)-[a-z0-9]+'}, set: {service.name: "{name}"}}
        - {when: {workload.fallback: .+}, set: {service.name: "{workload.fallback}"}}
        - {when: {faas.name: .+}, set: {service.name: "{faas.name}"}}
        - {when: {k8s.job.name: .+}, set: {service.name: "{k8s.job.name}"}}
        - {when: {k8s.cronjob.name: .+}, set: {service.name: "{k8s.cronjob.name}"}}
        - {when: {k8s.daemonset.name: .+}, set: {service.name: "{k8s.daemonset.name}"}}
        - {when: {k8s.statefulset.name: .+}, set: {service.name: "{k8s.statefulset.name}"}}
        - {when: {k8s.deployment.name: .+}, set: {service.name: "{k8s.deployment.name}"}}

    - {when: {telemetry.sdk.language: webjs}, set: &browser {browser.present: "true"}}
    - {when: {process.runtime.name: browser}, set: *browser}
    - {when: {component: document-load}, set: *browser}
    - {when: {browser.present: .+}, unless: {span.kind: server}, set: {span.role: browser}}
