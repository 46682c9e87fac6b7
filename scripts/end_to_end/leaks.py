"""What a sweep should remove from the sandbox's account, worked out from boto3's view of it alone."""

from .aws import Aws
from .checks import Failed
from .inventory import Inventory


def leaks_of(cluster: str, aws: Aws, inventory: Inventory) -> set[str]:
    marks = {
        (f"kubernetes.io/cluster/{cluster}", "owned"),
        ("elbv2.k8s.aws/cluster", cluster),
        ("cluster.k8s.amazonaws.com/name", cluster),
    }
    tagged = {id for id, resource in inventory.items() if marks & resource.tags.items()}
    tagged -= _protected(aws) | {
        id for id in tagged if f"/app/{cluster}-edge/" in id
    }  # Terraform made this one
    if not tagged:
        raise Failed(f"the sandbox has nothing of {cluster} to sweep")

    # A balancer's own interfaces and port rules are known by their descriptions.
    descriptions = set()
    for balancer in (id for id in tagged if inventory[id].kind == "load balancer"):
        path = balancer.split(":loadbalancer/")[-1]
        descriptions.add(f"ELB {path}")
        if path.startswith("net/"):
            descriptions.add(f"kubernetes.io/rule/nlb/client={path.split('/')[1]}")
    return tagged | {id for id, r in inventory.items() if r.peer in tagged or r.description in descriptions}


def _protected(aws: Aws) -> set[str]:
    """Balancers with deletion protection, and what they use."""
    protected: set[str] = set()
    for balancer in aws.elbv2.describe_load_balancers()["LoadBalancers"]:
        arn = balancer["LoadBalancerArn"]
        attributes = aws.elbv2.describe_load_balancer_attributes(LoadBalancerArn=arn)["Attributes"]
        if {"Key": "deletion_protection.enabled", "Value": "true"} in attributes:
            protected |= {arn, *balancer.get("SecurityGroups", [])}
    for target_group in aws.elbv2.describe_target_groups()["TargetGroups"]:
        if protected.intersection(target_group.get("LoadBalancerArns", [])):
            protected.add(target_group["TargetGroupArn"])
    return protected
