# A claim binds one volume, so each user has a volume of their own over the same files.
# Any storage that many nodes can mount read-only will do in place of NFS.
apiVersion: v1
kind: PersistentVolume
metadata:
  name: livefire-dataset-hunter01
spec:
  accessModes: [ReadOnlyMany]
  capacity:
    storage: 1Gi
  claimRef: { namespace: livefire-hunter01, name: dataset }
  persistentVolumeReclaimPolicy: Retain
  storageClassName: ""
  nfs:
    server: files.example.com
    path: /srv/open-bots/output
    readOnly: true
