apiVersion: v1
kind: ServiceAccount
metadata:
  name: livefire
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: hunter
rules:
  # kubectl reads the pod before it enters it.
  - apiGroups: [""]
    resources: [pods]
    resourceNames: [livefire-0]
    verbs: [get]
  # `get` is the WebSocket form of exec, and `create` the older one.
  - apiGroups: [""]
    resources: [pods/exec]
    resourceNames: [livefire-0]
    verbs: [get, create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: hunter
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: hunter
subjects: []
