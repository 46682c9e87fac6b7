# Cloud Custodian's way to delete what one cluster left. __main__.py fills in $cluster and $vpc.
# Policies run in the order given, which is the order that the dependencies need.
vars:
  owned: &owned
    or:
      - "tag:kubernetes.io/cluster/$cluster": owned
      - "tag:elbv2.k8s.aws/cluster": $cluster

policies:
  - name: classic-load-balancers
    resource: aws.elb
    filters:
      - VPCId: $vpc
      - *owned
    actions: [delete]

  - name: load-balancers
    resource: aws.app-elb
    filters:
      - VpcId: $vpc
      - *owned
    actions: [delete]

  - name: target-groups
    resource: aws.app-elb-target-group
    filters:
      - VpcId: $vpc
      - *owned
    actions: [delete]

  - name: referring-rules
    resource: aws.security-group
    filters:
      - VpcId: $vpc
      - or:
          - type: ingress
            SGReferences: { key: "tag:kubernetes.io/cluster/$cluster", value: owned }
          - type: ingress
            SGReferences: { key: "tag:elbv2.k8s.aws/cluster", value: $cluster }
    actions:
      - type: remove-permissions
        ingress: matched

  - name: groups
    resource: aws.security-group
    filters:
      - VpcId: $vpc
      - *owned
    actions: [delete]
