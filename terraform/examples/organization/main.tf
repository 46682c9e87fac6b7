# One stack in the management account or a delegated administrator's, and one of the accounts that it sweeps.
# The audit reads every account of the organisation, so repeat the module "member" for each but the stack's own.
# With the stack in a delegated administrator's account, that includes the management account.

variable "alarm_email" {
  description = "An address that receives the alarms."
  type        = string
}

variable "member_admin_role_arn" {
  description = "A role in the member account with which Terraform may create stacks and roles."
  type        = string
}

locals {
  # The member role admits a function in delete mode only if both say so.
  mode      = "report"
  regions   = ["us-east-1", "eu-west-1"]
  role_name = "cluster-sweeper-member"

  forwarding = {
    sweeper_bus_arn = data.aws_cloudwatch_event_bus.default.arn
    regions         = local.regions
    alarm_email     = var.alarm_email
  }
}

provider "aws" {
  region = "us-east-1"
}

provider "aws" {
  alias  = "member"
  region = "us-east-1"

  assume_role {
    role_arn = var.member_admin_role_arn
  }
}

module "sweeper" {
  source = "../.."

  mode        = local.mode
  eks_trigger = true
  audit       = true
  accounts    = ["organization"]
  role_name   = local.role_name
  regions     = local.regions
  alarm_email = var.alarm_email
}

data "aws_organizations_organization" "current" {}

data "aws_cloudwatch_event_bus" "default" {
  name = "default"
}

resource "aws_cloudwatch_event_permission" "eks_deletions" {
  statement_id = "eks-deletions"
  principal    = "*"

  condition {
    type  = "StringEquals"
    key   = "aws:PrincipalOrgID"
    value = data.aws_organizations_organization.current.id
  }
}

module "member" {
  source    = "../../modules/member-account"
  providers = { aws = aws.member }

  function_role_arn = module.sweeper.function_role_arn
  mode              = local.mode
  role_name         = local.role_name
  forwarding        = local.forwarding
}

module "own_regions" {
  source = "../../modules/member-account"

  create_role       = false
  function_role_arn = module.sweeper.function_role_arn
  forwarding        = local.forwarding
}
