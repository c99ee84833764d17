apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: livefire
spec:
  template:
    spec:
      containers:
        - name: server
          # Whatever `kubectl exec` starts has these too. If the files cannot be read, the pod's
          # own server ends, and its log says why.
          env:
            - { name: LIVEFIRE_RULES, value: /rules }
            # One NAME=FILE on each line, such as iocs=/rules/iocs.txt.
            - { name: LIVEFIRE_LOOKUP, value: "" }
          volumeMounts:
            - { name: rules, mountPath: /rules, readOnly: true }
            # The pod's own server computes the hits here, once for all that start later.
            - { name: hits, mountPath: /index/detections }
      volumes:
        - name: rules
          persistentVolumeClaim: { claimName: rules, readOnly: true }
        - name: hits
          emptyDir: { sizeLimit: 1Gi }
