# All that coli's daemon needs in the namespace of its agents. The pods themselves get no token.
#
#   kubectl create namespace agents
#   kubectl --namespace agents apply --filename rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: coli
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: coli
rules:
  - apiGroups: [""]
    resources: [pods, persistentvolumeclaims]
    verbs: [create, delete, get, list]
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: coli
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: coli
subjects:
  # Or your own user, if the daemon runs with your kubeconfig.
  - kind: ServiceAccount
    name: coli
