# A team's server: two replicas behind an Ingress that ends TLS, and their PostgreSQL.
#
# Build the repository's Dockerfile, change the lines marked "yours", and make the secret:
#   kubectl create secret generic herma --from-literal=PGPASSWORD=… --from-literal=HERMA_OIDC_CLIENT_SECRET=… --from-literal=HERMA_METRICS_TOKEN=…
apiVersion: apps/v1
kind: Deployment
metadata: {name: herma}
spec:
  replicas: 2
  selector:
    matchLabels: {app: herma}
  template:
    metadata:
      labels: {app: herma}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 35
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: herma
          image: registry.example.com/herma # yours
          args:
            - serve
            - --database=postgres://herma@herma-postgres/herma?sslmode=disable
            - --listen=:8080
            - --url=https://herma.example.com # yours
            - --trusted-proxy=10.0.0.0/8 # yours: the addresses of the Ingress controller
            - --oidc-issuer=https://id.example.com # yours
            - --oidc-client-id=herma # yours
            - --admins=group:security # yours
            - --approvers=group:oncall # yours
            - --viewers=group:engineering # yours
          envFrom:
            - secretRef: {name: herma}
          ports:
            - {name: http, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 3
          livenessProbe: # not /healthz: a restart does not bring the database back
            tcpSocket: {port: http}
            initialDelaySeconds: 30
          lifecycle:
            preStop: # until the Service has stopped sending calls here
              exec: {command: [sleep, "5"]}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: herma}
spec:
  minAvailable: 1
  selector:
    matchLabels: {app: herma}
---
apiVersion: v1
kind: Service
metadata: {name: herma}
spec:
  selector: {app: herma}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: herma
  annotations: # yours: a batch of records has over 4 MiB, and a reply can take over a minute
    nginx.ingress.kubernetes.io/proxy-body-size: 5m
    nginx.ingress.kubernetes.io/proxy-read-timeout: "120"
spec:
  tls:
    - {hosts: [herma.example.com], secretName: herma-tls} # yours
  rules:
    - host: herma.example.com # yours
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: herma, port: {name: http}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: herma-postgres}
spec:
  serviceName: herma-postgres
  selector:
    matchLabels: {app: herma-postgres}
  template:
    metadata:
      labels: {app: herma-postgres}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        fsGroup: 999
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: postgres
          image: postgres:15
          env:
            - {name: POSTGRES_USER, value: herma}
            - {name: PGDATA, value: /var/lib/postgresql/data/cluster}
            - name: POSTGRES_PASSWORD
              valueFrom:
                secretKeyRef: {name: herma, key: PGPASSWORD}
          readinessProbe:
            exec: {command: [pg_isready, -h, 127.0.0.1, -U, herma]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/postgresql/data}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
---
apiVersion: v1
kind: Service
metadata: {name: herma-postgres}
spec:
  clusterIP: None
  selector: {app: herma-postgres}
  ports:
    - {name: postgres, port: 5432}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: herma-postgres}
spec:
  podSelector:
    matchLabels: {app: herma-postgres}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: herma}
      ports:
        - {port: 5432}
