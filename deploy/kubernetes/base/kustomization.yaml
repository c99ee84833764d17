# One user's namespace. Do not apply this: ../overlay.py writes an overlay that names it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - access.yaml
  - storage.yaml
  - server.yaml
