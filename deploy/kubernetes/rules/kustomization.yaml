# Gives a user's servers Sigma rules and lookups, from one more read-only volume.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - storage.yaml
patches:
  - path: server.yaml
  - target: { kind: ResourceQuota }
    patch: |
      - { op: replace, path: /spec/hard/persistentvolumeclaims, value: "3" }
