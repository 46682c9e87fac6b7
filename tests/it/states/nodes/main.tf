terraform {
  required_providers {
    aws = { source = "registry.terraform.io/hashicorp/aws" }
  }
}

variable "vpc_id" {
  type = string
}

resource "aws_security_group" "this" {
  name   = "nodes"
  vpc_id = var.vpc_id
  tags   = { "kubernetes.io/cluster/demo" = "owned" }
}

output "group_id" {
  value = aws_security_group.this.id
}
