# An overlay to copy and edit by hand. ../overlay.py writes one from its options.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: livefire-hunter01
resources:
  - ../base
  - dataset.yaml
# For Sigma rules and lookups, uncomment these two lines.
#  - rules.yaml
#components: [../rules]
images:
  - name: livefire-mcp
    newName: registry.example.com/livefire-mcp
    newTag: 0.2.0
patches:
  - target: { kind: RoleBinding, name: hunter }
    patch: |
      - op: add
        path: /subjects/-
        value: { apiGroup: rbac.authorization.k8s.io, kind: User, name: hunter01 }
