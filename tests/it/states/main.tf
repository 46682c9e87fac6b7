terraform {
  required_providers {
    aws = { source = "registry.terraform.io/hashicorp/aws" }
  }
}

# Two groups, `looked-up` and this one, exist beforehand. Terraform names both and manages neither.
variable "rule_source_group_id" {
  type = string
}

data "aws_security_group" "looked_up" {
  name = "looked-up"
}

resource "aws_vpc" "main" {
  cidr_block = "10.0.0.0/16"
}

resource "aws_subnet" "zone" {
  for_each          = { a = "10.0.1.0/24", b = "10.0.2.0/24" }
  vpc_id            = aws_vpc.main.id
  cidr_block        = each.value
  availability_zone = "eu-west-1${each.key}"
}

module "nodes" {
  source = "./nodes"
  vpc_id = aws_vpc.main.id
}

resource "aws_security_group" "front" {
  count  = 2
  name   = "front-${count.index}"
  vpc_id = aws_vpc.main.id
}

resource "aws_security_group_rule" "from_unmanaged" {
  type                     = "ingress"
  security_group_id        = module.nodes.group_id
  source_security_group_id = var.rule_source_group_id
  protocol                 = "tcp"
  from_port                = 443
  to_port                  = 443
}

resource "aws_vpc_security_group_ingress_rule" "from_unmanaged" {
  security_group_id            = aws_security_group.front[0].id
  referenced_security_group_id = var.rule_source_group_id
  ip_protocol                  = "tcp"
  from_port                    = 8443
  to_port                      = 8443
}

resource "aws_lb" "web" {
  name            = "web"
  internal        = true
  subnets         = [for subnet in aws_subnet.zone : subnet.id]
  security_groups = [aws_security_group.front[0].id]
}

resource "aws_lb_target_group" "web" {
  name     = "web"
  vpc_id   = aws_vpc.main.id
  protocol = "HTTP"
  port     = 8080
}

resource "aws_elb" "api" {
  name            = "api-classic"
  internal        = true
  subnets         = [aws_subnet.zone["a"].id]
  security_groups = [aws_security_group.front[1].id]

  listener {
    lb_protocol       = "tcp"
    lb_port           = 443
    instance_protocol = "tcp"
    instance_port     = 6443
  }

  health_check {
    target              = "TCP:6443"
    interval            = 10
    timeout             = 5
    healthy_threshold   = 2
    unhealthy_threshold = 2
  }
}

resource "aws_network_interface" "spare" {
  subnet_id       = aws_subnet.zone["a"].id
  security_groups = [module.nodes.group_id]
}

output "password" {
  value     = "not-a-real-secret"
  sensitive = true
}
