apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: livefire
spec:
  template:
    spec:
      containers:
        - name: server
          volumeMounts:
            - { name: index, mountPath: /index, readOnly: true }
      volumes:
        - name: index
          persistentVolumeClaim: { claimName: index, readOnly: true }
