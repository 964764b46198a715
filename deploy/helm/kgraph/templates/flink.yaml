{{- $cluster := include "kgraph.name" (dict "root" . "part" "flink") }}
{{- $options := merge (dict) .Values.flink.options (dict
  "high-availability.type" "kubernetes"
  "high-availability.storageDir" (print (include "kgraph.stateUrl" .) "/ha")
  "high-availability.cluster-id" $cluster
  "kubernetes.cluster-id" $cluster
  "kubernetes.namespace" .Release.Namespace
  "taskmanager.rpc.port" 6122) }}
{{- range $name := list "jobmanager" "taskmanager" }}
{{- $values := get $.Values $name }}
{{- $part := dict "root" $ "part" $name "values" $values "replicas" $values.replicas "account" $cluster }}
---
{{ include "kgraph.deployment" $part }}
      containers:
        - {{- include "kgraph.container" $part | nindent 10 }}
          {{- if eq $name "jobmanager" }}
          args: [flink, jobmanager, --host, 0.0.0.0, --advertise, $(POD_IP), --allow-anonymous]
          ports:
            - {name: rpc, containerPort: 6123}
            - {name: rest, containerPort: 8081}
            - {name: metrics, containerPort: 9249}
          {{- include "kgraph.probes" (dict "alive" "tcpSocket: {port: rest}" "ready" "httpGet: {path: /config, port: rest}") | nindent 10 }}
          {{- else }}
          # With high availability, Flink finds the leader among these JobManagers through a ConfigMap.
          args:
            - flink
            - taskmanager
            - --host=0.0.0.0
            - --allow-anonymous
            - --advertise=$(POD_IP)
            - --jobmanager={{ include "kgraph.name" (dict "root" $ "part" "jobmanager") }}:6123
          ports:
            - {name: rpc, containerPort: 6122}
            - {name: metrics, containerPort: 9249}
          {{- include "kgraph.probes" (dict "alive" "tcpSocket: {port: rpc}") | nindent 10 }}
          {{- end }}
          env:
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            {{- include "kgraph.env.common" $ | indent 12 }}
            {{- include "kgraph.env.kafka" $ | indent 12 }}
            {{- include "kgraph.variables" (dict
              "KGRAPH_FLINK_STATE_DIR" (include "kgraph.stateUrl" $)
              "KGRAPH_FLINK_OPTIONS" (toJson $options)
              "KGRAPH_FLINK_MEMORY_MB" (int $values.memoryMb)) | indent 12 }}
            {{- include "kgraph.env.own" $values | indent 12 }}
          volumeMounts:
            {{- include "kgraph.mounts" $part | nindent 12 }}
            {{- include "kgraph.stateMount" $ | indent 12 }}
      volumes:
        {{- include "kgraph.volumes" $part | nindent 8 }}
        {{- include "kgraph.stateVolume" $ | indent 8 }}
{{- end }}
---
# A submission is an upload and a call, which must reach the same JobManager.
{{ include "kgraph.service" (dict "root" . "part" "jobmanager" "ports" (dict "rpc" 6123 "rest" 8081) "spec" (dict "sessionAffinity" "ClientIP")) }}
{{- if not .Values.flink.stateUrl }}
{{- include "kgraph.claim" (dict "root" . "part" "flink-state" "values" .Values.flink.state) }}
{{- end }}
{{- if gt (int .Values.jobmanager.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "kgraph.metadata" (dict "root" . "part" "jobmanager") | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "kgraph.selector" (dict "root" . "part" "jobmanager") | nindent 6 }}
{{- end }}
