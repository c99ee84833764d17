# A StatefulSet, because its pod has a name that the Role and the registration can rely on.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: livefire
spec:
  serviceName: livefire
  replicas: 1
  selector:
    matchLabels:
      app: livefire-mcp
  template:
    metadata:
      labels:
        app: livefire-mcp
    spec:
      serviceAccountName: livefire
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The pause process becomes PID 1 and reaps orphans, as --init does.
      shareProcessNamespace: true
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: server
          image: livefire-mcp
          imagePullPolicy: IfNotPresent
          # The image has no `sleep`. This server waits on an input that never comes, and each
          # client starts its own beside it; their replies do not reach the pod's log.
          stdin: true
          env:
            # Twelve for agents, and this one. Each keeps to its share of the memory limit, as
            # the kubelet would otherwise end them all for one greedy query too many.
            - { name: LIVEFIRE_SERVERS_PER_CONTAINER, value: "13" }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          resources:
            requests:
              cpu: 500m
              memory: 2Gi
            limits:
              cpu: "2"
              memory: 18Gi
          volumeMounts:
            - { name: dataset, mountPath: /data, readOnly: true }
            - { name: ledger, mountPath: /ledger }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: dataset
          persistentVolumeClaim: { claimName: dataset, readOnly: true }
        - name: ledger
          persistentVolumeClaim: { claimName: ledger }
        - name: tmp
          emptyDir: { medium: Memory, sizeLimit: 1024Mi }
