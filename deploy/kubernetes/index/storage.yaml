# Bound to a volume that the user's overlay provides.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: index
spec:
  accessModes: [ReadOnlyMany]
  storageClassName: ""
  resources:
    requests:
      storage: 1Gi
