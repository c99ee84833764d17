# The volume that the component ../rules mounts: Sigma rules, and any lookups beside them.
apiVersion: v1
kind: PersistentVolume
metadata:
  name: livefire-rules-hunter01
spec:
  accessModes: [ReadOnlyMany]
  capacity:
    storage: 1Gi
  claimRef: { namespace: livefire-hunter01, name: rules }
  persistentVolumeReclaimPolicy: Retain
  storageClassName: ""
  nfs:
    server: files.example.com
    path: /srv/rules
    readOnly: true
