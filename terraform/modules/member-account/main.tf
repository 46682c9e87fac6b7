# Deploys member-role.yaml once, since a role is global, and forward-events.yaml in each region.

resource "aws_cloudformation_stack" "role" {
  count = var.create_role ? 1 : 0

  name          = "${var.name}-member"
  template_body = file("${path.module}/../../../member-role.yaml")
  capabilities  = ["CAPABILITY_NAMED_IAM"]
  tags          = var.tags

  # The provider ignores a parameter that changes to "", and so would keep a right that you had taken away.
  # One that is null is left out, and goes back to the template's default.
  parameters = { for name, value in {
    FunctionRoleArn        = var.function_role_arn
    Mode                   = var.mode
    AlsoDelete             = join(",", var.also_delete)
    DnsZones               = join(",", var.dns_zones)
    NarrowPolicy           = var.narrow_policy
    PermissionsBoundaryArn = var.permissions_boundary_arn
    RoleName               = var.role_name
    RolePath               = var.role_path
  } : name => value == "" ? null : value }
}

resource "aws_cloudformation_stack" "forwarding" {
  for_each = var.forwarding.regions

  region        = each.key
  name          = "${var.name}-forwarding"
  template_body = file("${path.module}/../../../forward-events.yaml")
  capabilities  = ["CAPABILITY_IAM"]
  tags          = var.tags

  parameters = { for name, value in {
    SweeperBusArn          = var.forwarding.sweeper_bus_arn
    PermissionsBoundaryArn = var.permissions_boundary_arn
    AlarmTopicArn          = lookup(var.forwarding.alarm_topic_arns, each.key, "")
    AlarmEmail             = var.forwarding.alarm_email
  } : name => value == "" ? null : value }

  # The template refuses this too, but only in the apply.
  lifecycle {
    precondition {
      condition     = strcontains(lookup(var.forwarding.alarm_topic_arns, each.key, ":${each.key}:"), ":${each.key}:")
      error_message = "The topic that alarm_topic_arns gives for ${each.key} must be in that region."
    }
  }
}
