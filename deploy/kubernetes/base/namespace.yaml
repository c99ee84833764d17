apiVersion: v1
kind: Namespace
metadata:
  name: livefire
  labels:
    pod-security.kubernetes.io/enforce: restricted
    # So that a workload's template is checked when it is applied, and not only its pods.
    pod-security.kubernetes.io/warn: restricted
---
# With no rules, nothing goes in or out. `kubectl exec` does not use the pod's network.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: deny-all
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: livefire
spec:
  hard:
    pods: "1"
    services: "0"
    persistentvolumeclaims: "2"
    limits.cpu: "2"
    limits.memory: 18Gi
