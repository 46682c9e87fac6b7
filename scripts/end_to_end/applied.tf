# What the stage `terraform` applies: all three modules, between stand-ins for a cluster and its VPC.

variable "program" {}
variable "vpc_id" {}
variable "s3_control_proxy" {}
variable "swept_account_url" {}

# The stack ends up deployed without these.
variable "gives_a_new_bucket" { default = false }
variable "alarm_topic_arn" { default = null }
variable "kms_key_arn" { default = null }
variable "snapshot_days" { default = null }

variable "also_delete" {
  type    = list(string)
  default = null
}

variable "clusters" {
  type    = list(string)
  default = null
}

provider "aws" {
  s3_use_path_style = true
  http_proxy        = var.s3_control_proxy
  https_proxy       = ""
}

resource "aws_s3_bucket" "given" {
  count = var.gives_a_new_bucket ? 1 : 0
}

module "sweeper" {
  source = "../terraform"

  mode            = "delete"
  bucket          = one(aws_s3_bucket.given[*].id)
  alarm_topic_arn = var.alarm_topic_arn
  kms_key_arn     = var.kms_key_arn
  snapshot_days   = var.snapshot_days
  also_delete     = var.also_delete
  clusters        = var.clusters
}

module "member" {
  source = "../terraform/modules/member-account"

  function_role_arn = module.sweeper.function_role_arn
  also_delete       = var.also_delete
  forwarding = {
    sweeper_bus_arn  = "arn:aws:events:us-east-1:123456789012:event-bus/default"
    regions          = ["eu-west-1"]
    alarm_topic_arns = { eu-west-1 = "arn:aws:sns:eu-west-1:123456789012:alarms" }
  }
}

locals {
  plan = "AWS_ENDPOINT_URL='${var.swept_account_url}' '${var.program}' plan preview"
}

# Its destruction fails unless the sweep has ended.
resource "terraform_data" "vpc" {
  input = { id = var.vpc_id, plan = local.plan }

  provisioner "local-exec" {
    when    = destroy
    command = self.input.plan
  }
}

module "hook" {
  source = "../terraform/modules/destroy-hook"

  program      = var.program
  stack_name   = module.sweeper.stack_name
  cluster_name = "preview"
  account_id   = "123456789012"
  region       = "us-east-1"
  vpc_id       = terraform_data.vpc.input.id
  subnet_ids   = ["subnet-a"]
}

# Its destruction fails if the sweep has already been made.
resource "terraform_data" "cluster" {
  input = { subnet_ids = module.hook.subnet_ids, plan = local.plan }

  provisioner "local-exec" {
    when    = destroy
    command = "${self.input.plan}; test $? = 3"
  }
}

output "request_queue_url" {
  value = module.sweeper.request_queue_url
}
