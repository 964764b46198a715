# Objects are identified by name, as a manifest knows them. The uid only describes.

attributes:
  k8s.namespace.name: {synonyms: [istio.namespace, linkerd.io/workload-ns]}
  k8s.container.name:
  k8s.cluster.name:
  k8s.cluster.uid:
  k8s.node.name:
  k8s.node.uid:
  k8s.pod.name:
  k8s.pod.uid:
  k8s.pod.ip: {type: ip}
  k8s.deployment.name: {synonyms: [linkerd.io/proxy-deployment]}
  k8s.deployment.uid:
  k8s.replicaset.name:
  k8s.replicaset.uid:
  k8s.statefulset.name: {synonyms: [linkerd.io/proxy-statefulset]}
  k8s.statefulset.uid:
  k8s.daemonset.name: {synonyms: [linkerd.io/proxy-daemonset]}
  k8s.daemonset.uid:
  k8s.job.name: {synonyms: [linkerd.io/proxy-job]}
  k8s.job.uid:
  k8s.cronjob.name: {synonyms: [linkerd.io/proxy-cronjob]}
  k8s.cronjob.uid:
  k8s.replicationcontroller.name:
  k8s.replicationcontroller.uid:
  k8s.service.name:
  k8s.service.uid:

entities:
  k8s.cluster:
    brief: A Kubernetes cluster.
    identifying: [k8s.cluster.name]
    descriptive: [k8s.cluster.uid]
    sources: &everywhere [service_graph, discovery, peer, declared]
  k8s.node:
    brief: A Kubernetes node.
    identifying: [k8s.cluster.name, k8s.node.name]
    optional: [k8s.cluster.name]
    descriptive: [k8s.node.uid]
    sources: *everywhere
  k8s.namespace:
    brief: A Kubernetes namespace.
    identifying: [k8s.cluster.name, k8s.namespace.name]
    optional: [k8s.cluster.name]
    sources: *everywhere
  k8s.pod:
    brief: A Kubernetes pod.
    identifying: [k8s.cluster.name, k8s.namespace.name, k8s.pod.name]
    optional: &scope [k8s.cluster.name, k8s.namespace.name]
    descriptive: [k8s.pod.uid]
    sources: *everywhere
  k8s.pod.ip:
    brief: The IP address of a pod. A DaemonSet's pods often have their node's, so theirs are left out.
    role: controller
    identifying: [k8s.pod.ip]
    when: {k8s.daemonset.name: ""}
    short_lived: {ttl: 1h}
  k8s.container:
    brief: A container of a pod.
    identifying: [k8s.cluster.name, k8s.namespace.name, k8s.pod.name, k8s.container.name]
    optional: *scope
    descriptive: [container.image.name]
    sources: *everywhere
  k8s.deployment:
    brief: A Kubernetes Deployment.
    role: controller
    identifying: [k8s.cluster.name, k8s.namespace.name, k8s.deployment.name]
    optional: *scope
    descriptive: [k8s.deployment.uid]
    sources: *everywhere
  k8s.replicaset:
    brief: A Kubernetes ReplicaSet.
    identifying: [k8s.cluster.name, k8s.namespace.name, k8s.replicaset.name]
    optional: *scope
    descriptive: [k8s.replicaset.uid]
    sources: *everywhere
  k8s.statefulset:
    brief: A Kubernetes StatefulSet.
    role: controller
    identifying: [k8s.cluster.name, k8s.namespace.name, k8s.statefulset.name]
    optional: *scope
    descriptive: [k8s.statefulset.uid]
    sources: *everywhere
  k8s.daemonset:
    brief: A Kubernetes DaemonSet.
    role: controller
    identifying: [k8s.cluster.name, k8s.namespace.name, k8s.daemonset.name]
    optional: *scope
    descriptive: [k8s.daemonset.uid]
    sources: *everywhere
  k8s.job:
    brief: A Kubernetes Job.
    role: controller
    identifying: [k8s.cluster.name, k8s.namespace.name, k8s.job.name]
    optional: *scope
    descriptive: [k8s.job.uid]
    sources: *everywhere
  k8s.cronjob:
    brief: A Kubernetes CronJob.
    role: controller
    identifying: [k8s.cluster.name, k8s.namespace.name, k8s.cronjob.name]
    optional: *scope
    descriptive: [k8s.cronjob.uid]
    sources: *everywhere
  k8s.replicationcontroller:
    brief: A Kubernetes ReplicationController.
    role: controller
    identifying: [k8s.cluster.name, k8s.namespace.name, k8s.replicationcontroller.name]
    optional: *scope
    descriptive: [k8s.replicationcontroller.uid]
    sources: *everywhere
  k8s.service:
    brief: A Kubernetes Service.
    identifying: [k8s.cluster.name, k8s.namespace.name, k8s.service.name]
    optional: *scope
    descriptive: [k8s.service.uid]
    sources: *everywhere
