# A Ray cluster that grows for the night's runs and shrinks to its head after them. The head runs the scheduler.
# It needs KubeRay 1.6 or later, your builds of the two images, and the Secret `pagemill`: see docs/deployment.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: pagemill-schedule
data:
  schedule.toml: |
    lake = "s3://your-bucket/lake"
    ray = "127.0.0.1:6379"
    timezone = "UTC"
    device = "cpu"  # "cuda" asks the autoscaler for a GPU

    [collections.archive]
    sources = ["s3://your-bucket/archive"]
    cron = "0 22 * * *"
    time_budget = "7h"
---
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: pagemill
  annotations:
    ray.io/overwrite-container-cmd: "true"  # the containers below run KubeRay's `ray start` themselves
spec:
  rayVersion: "2.61.0"
  authOptions:
    mode: token  # KubeRay makes a random one
  enableInTreeAutoscaling: true
  autoscalerOptions:
    idleTimeoutSeconds: 300
  headGroupSpec:
    serviceType: ClusterIP
    rayStartParams:
      num-cpus: "0"
    template:
      metadata: &metadata
        labels:
          app.kubernetes.io/part-of: pagemill
      spec:
        securityContext: &pod-security
          runAsNonRoot: true
          runAsUser: 1000
          fsGroup: 1000
          seccompProfile: { type: RuntimeDefault }
        terminationGracePeriodSeconds: 60
        containers:
          - name: head
            image: pagemill:cpu
            command: [bash, -c]
            args: ["ulimit -n 65536; exec pagemill-head /etc/pagemill/schedule.toml bash -c \"$KUBERAY_GEN_RAY_START_CMD\""]
            envFrom: &secret
              - secretRef: { name: pagemill }
            securityContext: &container-security
              allowPrivilegeEscalation: false
              capabilities: { drop: [ALL] }
            resources:
              requests: { cpu: "4", memory: 12Gi, ephemeral-storage: 20Gi }
              limits: { cpu: "4", memory: 12Gi }
            volumeMounts:
              - { name: schedule, mountPath: /etc/pagemill, readOnly: true }
        volumes:
          - name: schedule
            configMap: { name: pagemill-schedule }
  workerGroupSpecs:
    - groupName: cpu
      replicas: 0
      minReplicas: 0
      maxReplicas: 32
      rayStartParams: {}
      template:
        metadata: *metadata
        spec:
          securityContext: *pod-security
          containers:
            - name: worker
              image: pagemill:cpu
              command: [bash, -c]
              args: &start ["ulimit -n 65536; eval \"$KUBERAY_GEN_RAY_START_CMD\""]
              envFrom: *secret
              securityContext: *container-security
              resources:
                requests: { cpu: "8", memory: 16Gi, ephemeral-storage: 20Gi }
                limits: { cpu: "8", memory: 16Gi }
    - groupName: gpu
      replicas: 0
      minReplicas: 0
      maxReplicas: 4
      rayStartParams:
        num-cpus: "0"  # or the autoscaler would rent these nodes for their CPUs
      template:
        metadata: *metadata
        spec:
          securityContext: *pod-security
          tolerations:
            - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
          containers:
            - name: worker
              image: pagemill:cuda
              command: [bash, -c]
              args: *start
              envFrom: *secret
              securityContext: *container-security
              resources:
                requests: { cpu: "4", memory: 16Gi, nvidia.com/gpu: "1" }
                limits: { cpu: "4", memory: 16Gi, nvidia.com/gpu: "1" }
---
# Ray's ports answer only its own pods. The scheduler's own Prefect server is reached by `kubectl port-forward`.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: pagemill
spec:
  podSelector: &ours
    matchLabels:
      app.kubernetes.io/part-of: pagemill
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: *ours
