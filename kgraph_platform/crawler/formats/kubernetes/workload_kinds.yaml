# The kinds of object that run pods. To read another, add a row.
#
# group      its API group, or several
# template   the path to its pod template
# serves     true if it also has its name as a host name, without a Service
- {kind: Pod, group: "", template: ""}
- {kind: ReplicationController, group: "", template: spec.template}
- {kind: Deployment, group: [apps, extensions], template: spec.template}
- {kind: StatefulSet, group: apps, template: spec.template}
- {kind: DaemonSet, group: [apps, extensions], template: spec.template}
- {kind: ReplicaSet, group: [apps, extensions], template: spec.template}
- {kind: Job, group: [batch, extensions], template: spec.template}
- {kind: CronJob, group: batch, template: spec.jobTemplate.spec.template}
- {kind: Rollout, group: argoproj.io, template: spec.template}
- {kind: DeploymentConfig, group: [apps.openshift.io, ""], template: spec.template}
- {kind: Service, group: serving.knative.dev, template: spec.template, serves: true}
- {kind: ScaledJob, group: keda.sh, template: spec.jobTargetRef.template}
- {kind: CloneSet, group: apps.kruise.io, template: spec.template}
