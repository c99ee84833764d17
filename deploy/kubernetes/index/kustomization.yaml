# Gives a user's servers the dataset's index, from one more read-only volume.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - storage.yaml
patches:
  - path: server.yaml
