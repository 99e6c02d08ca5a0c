# Set the image and KAFKA_BROKERS, and make the tokens first:
#   kubectl create secret generic orders \
#     --from-literal=API_TOKEN="$(openssl rand -hex 24)" --from-literal=API_READ_TOKEN="$(openssl rand -hex 24)"
apiVersion: v1
kind: ConfigMap
metadata:
  name: orders
data:
  pipeline.yaml: |
    settings:
      application.id: orders
      bootstrap.servers: ${KAFKA_BROKERS}
      state.dir: /var/lib/wasmstreams/state
      num.standby.replicas: 1
      application.server: ${POD_NAME}.orders-peers.${POD_NAMESPACE}.svc:8484
      api.listen: ":8484"
      api.token: ${API_TOKEN}
      api.read.token: ${API_READ_TOKEN}
      log.format: json
    sources:
      orders: {topic: orders, value: json, on_error: dead-letter}
    processors:
      totals: {from: orders, plugin: aggregate, stores: [totals], config: {fields: {orders: count}}}
    sinks:
      totals: {from: totals, topic: order-totals, value: json}
---
# Instances find each other here, also while one of their tasks restores.
apiVersion: v1
kind: Service
metadata:
  name: orders-peers
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: orders}
  ports:
    - {name: api, port: 8484}
---
# Applications query here.
apiVersion: v1
kind: Service
metadata:
  name: orders
spec:
  selector: {app: orders}
  ports:
    - {name: api, port: 8484}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: orders
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: orders}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: orders
spec:
  serviceName: orders-peers
  replicas: 3
  # Otherwise the first pod would restore every task before the second starts.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: orders}
  template:
    metadata:
      labels: {app: orders}
    spec:
      terminationGracePeriodSeconds: 60
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: wasmstreams
          image: wasmstreams
          imagePullPolicy: IfNotPresent
          args: [run, /etc/wasmstreams/pipeline.yaml]
          env:
            - {name: KAFKA_BROKERS, value: "kafka:9092"}
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            - {name: API_TOKEN, valueFrom: {secretKeyRef: {name: orders, key: API_TOKEN}}}
            - {name: API_READ_TOKEN, valueFrom: {secretKeyRef: {name: orders, key: API_READ_TOKEN}}}
          ports:
            - {name: api, containerPort: 8484}
          startupProbe:
            httpGet: {path: /healthz, port: api}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: api}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: api}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: pipeline, mountPath: /etc/wasmstreams, readOnly: true}
            - {name: state, mountPath: /var/lib/wasmstreams}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: pipeline, configMap: {name: orders}}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
