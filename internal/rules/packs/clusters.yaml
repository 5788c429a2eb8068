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

  - extends: infra.kubernetes-delete
    forms:
      - {program: [istioctl, cilium, velero, longhornctl], command: uninstall}
      - {program: [kapp, vcluster, clusterctl, tk], command: delete|prune}
      - {program: argocd, command: appset|proj delete}
      - {program: nomad, command: [var purge, volume|namespace delete]}
      - {program: werf, command: dismiss}
      - {program: docker, command: config rm|remove}
    match: [cilium uninstall, nomad var purge shop/db]
    pass: [cilium status, nomad var list, docker config ls]

  - extends: infra.destroy
    forms:
      - {program: [k0s, k0sctl, microk8s, kubeone], command: reset}
      - {program: [k3s-uninstall.sh, k3s-agent-uninstall.sh, rke2-uninstall.sh]}
      - {program: [rke, kamal], command: remove}
      - {program: [sky, ray], command: down}
      - {program: juju, command: destroy-*|kill-controller|remove-application|remove-machine|remove-storage|remove-unit}
      - {program: bosh, command: delete-*|clean-up}
      - {program: [gitlab-ctl, chef-server-ctl], command: cleanse}
      - {program: ipa-server-install, flags: [--uninstall]}
    match: [k0s reset, k3s-uninstall.sh, gitlab-ctl cleanse]
    pass: [k0s status, gitlab-ctl status]
