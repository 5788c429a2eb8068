rules:
  - id: infra.kubernetes-delete
    title: Removes workloads from a cluster
    reason: A namespace or a claim takes its data with it, in whichever cluster is current.
    safer: Add --dry-run=server first.
    reaches: remote
    forms:
      - {program: [kubectl, oc], command: [delete|drain, replace --force, apply --prune, scale --replicas=0]}
      - {program: helm, command: uninstall|delete|del|un}
      - {program: helmfile, command: destroy|delete}
      - {program: argocd, command: app delete}
      - {program: flux, command: uninstall|delete}
      - {program: [kind, k3d, eksctl, kops, minikube, skaffold], command: delete}
      - {program: k3d, command: cluster delete}
      - {program: [kubeadm, talosctl], command: reset}
      - {program: velero, command: backup delete}
      - {program: tilt, command: down}
      - {program: nomad, command: ... stop -purge}
    match:
      - kubectl delete namespace billing
      - kubectl -n a --context live delete pvc --all
      - kubectl drain node-1
      - kubectl replace --force -f a.yml
      - kubectl apply --prune -f .
      - kubectl scale deploy/web --replicas 0
      - kubectl delete pod x --dry-run=none
      - helm uninstall shop
      - helm -n a delete shop
    pass:
      - kubectl get pods
      - kubectl delete pod x --dry-run=client
      - kubectl delete pod x -n a --help
      - kubectl auth can-i delete pods
      - kubectl logs -n delete web
      - kubectl scale deploy/web --replicas=10
      - helm list
      - helm uninstall shop --dry-run
