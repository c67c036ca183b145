{{/* The parts that the server's pods share with that of "helm test". */}}

{{- define "mcp-skills-server.podSettings" -}}
serviceAccountName: {{ include "mcp-skills-server.serviceAccount" . | quote }}
automountServiceAccountToken: false
{{- /* A Service named mcp-something would set MCP_* variables. */}}
enableServiceLinks: false
{{- range $field, $value := dict "securityContext" .Values.podSecurityContext "imagePullSecrets" .Values.imagePullSecrets "nodeSelector" .Values.nodeSelector "tolerations" .Values.tolerations "priorityClassName" .Values.priorityClassName }}
{{- if $value }}
{{ toYaml (dict $field $value) }}
{{- end }}
{{- end }}
{{- end }}

{{- define "mcp-skills-server.containerSettings" -}}
image: {{ include "mcp-skills-server.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- /* A failed start ends with an error and its fix, which "kubectl describe pod" then shows. */}}
terminationMessagePolicy: FallbackToLogsOnError
{{- range $field, $value := dict "securityContext" .Values.securityContext "resources" .Values.resources }}
{{- if $value }}
{{ toYaml (dict $field $value) }}
{{- end }}
{{- end }}
{{- end }}

{{- define "mcp-skills-server.args" -}}
{{- $ports := .Values.ports -}}
{{- /* Brackets suit IPv4 too, and $(POD_IP) may be either. */ -}}
{{- $host := empty $ports.bindAddress | ternary "" (printf "[%s]" $ports.bindAddress) -}}
- --config=/etc/mcp-skills-server/config.yaml
- --listen={{ $host }}:{{ int $ports.http }}
- --admin-listen={{ $host }}:{{ int $ports.admin }}
- --peer-listen={{ $host }}:{{ int $ports.peer }}
- --peer-address=$(POD_IP)
{{- end }}

{{/* A Kubernetes quantity, in bytes. */}}
{{- define "mcp-skills-server.bytes" -}}
{{- $quantity := include "mcp-skills-server.text" . -}}
{{- $unit := regexFind "[A-Za-z]*$" $quantity -}}
{{- $units := dict "" 1 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 -}}
{{ mulf (trimSuffix $unit $quantity) (get $units $unit | default 0) | int64 }}
{{- end }}

{{- define "mcp-skills-server.ownEnv" -}}
{{- $values := .Values -}}
{{- $variables := dict -}}
{{- with dig "limits" "memory" "" ($values.resources | default dict) -}}
  {{- $_ := set $variables "GOMEMLIMIT" (printf "%dMiB" (div (mul (include "mcp-skills-server.bytes" .) 90) (mul 100 1048576))) -}}
  {{- /* Go would start each goroutine with a stack as large as a stream's, which takes 17 MiB more at 10,000 streams. */ -}}
  {{- $_ = set $variables "GODEBUG" "adaptivestackstart=0" -}}
{{- end -}}
{{- range $index, $source := $values.skills.sources -}}
  {{- if .existingSecret -}}
    {{- $_ := set $variables (printf "MCP_SOURCE_%d_CREDENTIALS_DIR" (add1 $index)) (printf "/credentials/%d" (add1 $index)) -}}
  {{- end -}}
{{- end -}}
{{- if or $values.extraCAs.pem $values.extraCAs.existingConfigMap -}}
  {{- /* Go reads the image's bundle as well. */ -}}
  {{- $_ := set $variables "SSL_CERT_DIR" "/etc/mcp-skills-server/ca" -}}
{{- end -}}
{{- with $values.proxy -}}
  {{- if .url }}{{ $_ := merge $variables (dict "HTTP_PROXY" .url "HTTPS_PROXY" .url) }}{{ end -}}
  {{- if .socksUrl }}{{ $_ := set $variables "ALL_PROXY" .socksUrl }}{{ end -}}
  {{- if or .url .socksUrl .existingSecret -}}
    {{- $direct := concat (list ".svc" (print "." $values.clusterDomain)) (.noProxy | default list) -}}
    {{- if contains "$(NODE_IP)" (toString $values.tracing.endpoint) }}{{ $direct = append $direct "$(NODE_IP)" }}{{ end -}}
    {{- $_ := set $variables "NO_PROXY" (join "," $direct) -}}
  {{- end -}}
{{- end -}}
{{- $fields := dict "POD_IP" "status.podIP" -}}
{{- if $values.tracing.endpoint -}}
  {{- $_ := merge $fields (dict "POD_NAME" "metadata.name" "NODE_IP" "status.hostIP") -}}
  {{- $_ = merge $variables (dict
        "OTEL_EXPORTER_OTLP_ENDPOINT" $values.tracing.endpoint
        "OTEL_EXPORTER_OTLP_PROTOCOL" $values.tracing.protocol
        "OTEL_TRACES_SAMPLER" "parentbased_traceidratio"
        "OTEL_TRACES_SAMPLER_ARG" (toString $values.tracing.sampleRatio)
        "OTEL_RESOURCE_ATTRIBUTES" (printf "k8s.namespace.name=%s,k8s.deployment.name=%s,k8s.pod.name=$(POD_NAME)" .Release.Namespace (include "mcp-skills-server.fullname" .))) -}}
{{- end -}}
env:
{{- /* These come first, because a variable can refer only to earlier ones. */}}
{{- range $name, $path := $fields }}
- {name: {{ $name }}, valueFrom: {fieldRef: {fieldPath: {{ $path }}}}}
{{- end }}
{{- range $name, $value := $variables }}
- {name: {{ $name }}, value: {{ toJson $value }}}
{{- end }}
{{- with $values.tracing.existingSecret }}
- name: OTEL_EXPORTER_OTLP_HEADERS
  valueFrom: {secretKeyRef: {name: {{ quote . }}, key: {{ quote $values.tracing.key }}}}
{{- end }}
{{- end }}

{{/* Server-side apply refuses two variables of one name, so extraEnv replaces rather than follows. */}}
{{- define "mcp-skills-server.env" -}}
{{- $replaced := list -}}
{{- range .Values.extraEnv }}{{ $replaced = append $replaced .name }}{{ end -}}
{{- $env := list -}}
{{- range (include "mcp-skills-server.ownEnv" . | fromYaml).env -}}
  {{- if not (has .name $replaced) }}{{ $env = append $env . }}{{ end -}}
{{- end -}}
{{- $from := .Values.extraEnvFrom | default list -}}
{{- with .Values.proxy.existingSecret }}{{ $from = prepend $from (dict "secretRef" (dict "name" .)) }}{{ end -}}
{{ toYaml (dict "env" (concat $env (.Values.extraEnv | default list))) }}
{{- with $from }}
{{ toYaml (dict "envFrom" .) }}
{{- end }}
{{- end }}

{{/* No mount has a subPath, which would hide later changes from the server. */}}
{{- define "mcp-skills-server.volumeMounts" -}}
- {name: config, mountPath: /etc/mcp-skills-server, readOnly: true}
{{- range $index, $source := .Values.skills.sources }}
{{- if not .location }}
- {name: skills-{{ add1 $index }}, mountPath: /skills/{{ add1 $index }}, readOnly: true}
{{- else if .existingSecret }}
- {name: credentials-{{ add1 $index }}, mountPath: /credentials/{{ add1 $index }}, readOnly: true}
{{- end }}
{{- end }}
{{- if include "mcp-skills-server.hasRemoteSource" . }}
- {name: cache, mountPath: /var/cache/mcp-skills-server}
{{- end }}
{{- with .Values.extraVolumeMounts }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{/*
One file of the config volume. Takes a list: the kind, the chart's own object, the value that may name another with its
key, and the file's path, whose last part is also its key in the chart's own object.
*/}}
{{- define "mcp-skills-server.projection" -}}
{{- $kind := index . 0 }}{{ $own := index . 1 }}{{ $value := index . 2 }}{{ $path := index . 3 -}}
{{- $existing := $value.existingSecret | default $value.existingConfigMap -}}
{{- $item := dict "key" (empty $existing | ternary (base $path) $value.key) "path" $path -}}
- {{ toJson (dict $kind (dict "name" ($existing | default $own) "items" (list $item))) }}
{{- end }}

{{/* Each file is named, so the administrator's token itself never reaches the server. */}}
{{- define "mcp-skills-server.configSources" -}}
{{- $values := .Values -}}
{{- $name := include "mcp-skills-server.fullname" . -}}
{{ include "mcp-skills-server.projection" (list "configMap" $name dict "config.yaml") }}
{{ include "mcp-skills-server.projection" (list "secret" $name $values.clusterKey "cluster-key") }}
{{- if or $values.auth.tokens.existingSecret (include "mcp-skills-server.tokensFile" .) }}
{{ include "mcp-skills-server.projection" (list "secret" $name $values.auth.tokens "tokens.yaml") }}
{{- end }}
{{- if or $values.auth.policy.existingConfigMap (include "mcp-skills-server.policyFile" .) }}
{{ include "mcp-skills-server.projection" (list "configMap" $name $values.auth.policy "policy.yaml") }}
{{- end }}
{{- if $values.auth.oauth.existingSecret }}
{{ include "mcp-skills-server.projection" (list "secret" $name $values.auth.oauth "client-secret") }}
{{- end }}
{{- if include "mcp-skills-server.hasMetricsToken" . }}
{{ include "mcp-skills-server.projection" (list "secret" $name $values.monitoring.token "metrics-token") }}
{{- end }}
{{- if $values.webhook.enabled }}
{{ include "mcp-skills-server.projection" (list "secret" $name $values.webhook "webhook-secret") }}
{{- end }}
{{- if $values.skills.knownHosts }}
{{ include "mcp-skills-server.projection" (list "configMap" $name dict "known_hosts") }}
{{- end }}
{{- if or $values.extraCAs.pem $values.extraCAs.existingConfigMap }}
{{ include "mcp-skills-server.projection" (list "configMap" $name $values.extraCAs "ca/ca.crt") }}
{{- end }}
{{- with $values.tls.existingSecret }}
{{ include "mcp-skills-server.projection" (list "secret" . dict "tls.crt") }}
{{ include "mcp-skills-server.projection" (list "secret" . dict "tls.key") }}
{{- end }}
{{- end }}

{{- define "mcp-skills-server.volumes" -}}
- name: config
  projected:
    sources:
      {{- include "mcp-skills-server.configSources" . | nindent 6 }}
{{- range $index, $source := .Values.skills.sources }}
{{- if .existingSecret }}
- name: credentials-{{ add1 $index }}
  secret: {secretName: {{ quote .existingSecret }}}
{{- else if .files }}
- name: skills-{{ add1 $index }}
  configMap:
    name: {{ include "mcp-skills-server.fullname" $ }}-skills-{{ add1 $index }}
    items:
      {{- range $path, $text := .files }}
      - key: {{ include "mcp-skills-server.fileKey" $path | quote }}
        path: {{ toJson $path }}
        {{- if hasPrefix "#!" $text }}
        mode: 0755
        {{- end }}
      {{- end }}
{{- else if not .location }}
- name: skills-{{ add1 $index }}
  {{- toYaml (.volume | default (dict "configMap" .configMap)) | nindent 2 }}
{{- end }}
{{- end }}
{{- if include "mcp-skills-server.hasRemoteSource" . }}
- name: cache
  {{- toYaml (.Values.skills.cache.volume | default (dict "emptyDir" (dict "sizeLimit" .Values.skills.cache.sizeLimit))) | nindent 2 }}
{{- end }}
{{- with .Values.extraVolumes }}
{{ toYaml . }}
{{- end }}
{{- end }}
