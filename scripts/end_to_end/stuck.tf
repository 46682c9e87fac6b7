# What the stage `stuck` destroys: a VPC and its nodes' group, which a cluster's leaks hold.

variable "delete_the_cluster" {
  type = list(string)
}

resource "aws_vpc" "this" {
  cidr_block = "10.0.0.0/16"
}

resource "aws_subnet" "this" {
  vpc_id     = aws_vpc.this.id
  cidr_block = "10.0.1.0/24"
}

resource "aws_security_group" "nodes" {
  name   = "nodes"
  vpc_id = aws_vpc.this.id
  tags   = { "kubernetes.io/cluster/shop" = "owned" }

  timeouts {
    delete = "20s"
  }
}

# Stands for the cluster, which the stage makes, since moto needs to be told its VPC.
resource "terraform_data" "cluster" {
  input      = var.delete_the_cluster
  depends_on = [aws_security_group.nodes, aws_subnet.this]

  provisioner "local-exec" {
    when        = destroy
    interpreter = self.input
    command     = "import boto3; boto3.client('eks').delete_cluster(name='shop')"
  }
}

output "ids" {
  value = [aws_vpc.this.id, aws_subnet.this.id, aws_security_group.nodes.id]
}
