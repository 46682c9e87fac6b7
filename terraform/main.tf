# Deploys template.yaml itself, so that SAM and Terraform cannot drift apart.

locals {
  function_zip = coalesce(var.function_zip, "${path.module}/../function.zip")

  # A count must be known in the plan. A string never equals false, so this is known even if the bucket's name is not.
  makes_a_bucket = var.bucket == false
  bucket         = local.makes_a_bucket ? aws_s3_bucket.artifacts[0].id : var.bucket

  # This is all that `sam package` would change in the template.
  template = replace(
    file("${path.module}/../template.yaml"),
    "/CodeUri: .*/",
    "CodeUri: s3://${aws_s3_object.function.bucket}/${aws_s3_object.function.key}",
  )
}

resource "aws_s3_bucket" "artifacts" {
  count = local.makes_a_bucket ? 1 : 0

  bucket_prefix = "cluster-sweeper-"
  tags          = var.tags
}

# Both objects are named by their content, since CloudFormation notices only a new name.
# The old ones stay until the stack has been updated, because a rollback needs them.
resource "aws_s3_object" "function" {
  bucket = local.bucket
  key    = "${var.name}/${filesha256(local.function_zip)}.zip"
  source = local.function_zip

  # An object takes at most ten tags, and the provider's default_tags may have more.
  override_provider {
    default_tags {
      tags = {}
    }
  }

  lifecycle {
    create_before_destroy = true
    # The same zip has another path on another machine.
    ignore_changes = [source]
  }
}

# The template is too long to be sent in a request's body.
resource "aws_s3_object" "template" {
  bucket  = local.bucket
  key     = "${var.name}/${sha256(local.template)}.yaml"
  content = local.template

  override_provider {
    default_tags {
      tags = {}
    }
  }

  lifecycle {
    create_before_destroy = true
  }
}

data "aws_region" "current" {}

data "aws_partition" "current" {}

resource "aws_cloudformation_stack" "sweeper" {
  name         = var.name
  template_url = "https://s3.${data.aws_region.current.region}.${data.aws_partition.current.dns_suffix}/${local.bucket}/${aws_s3_object.template.key}"
  capabilities = ["CAPABILITY_IAM", "CAPABILITY_AUTO_EXPAND"]
  tags         = var.tags

  # The provider ignores a parameter that changes to "", and so would keep a right that you had taken away.
  # One that is null is left out, and goes back to the template's default.
  parameters = { for name, value in {
    Mode                   = var.mode
    Clusters               = join(",", var.clusters)
    ProtectedClusters      = join(",", var.protected_clusters)
    KeepTags               = join(",", var.keep_tags)
    MaxDeletions           = var.max_deletions
    AlsoDelete             = join(",", var.also_delete)
    DnsZones               = join(",", var.dns_zones)
    SnapshotDays           = var.snapshot_days
    EksTrigger             = var.eks_trigger
    EksScope               = var.eks_scope
    Audit                  = var.audit
    Senders                = join(",", var.senders)
    ReplyQueueArns         = join(",", var.reply_queue_arns)
    EventBus               = var.event_bus
    Accounts               = join(",", var.accounts)
    RoleName               = var.role_name
    Regions                = join(",", var.regions)
    NarrowPolicy           = var.narrow_policy
    PermissionsBoundaryArn = var.permissions_boundary_arn
    KmsKeyArn              = var.kms_key_arn
    MaxReceives            = var.max_receives
    WaitSeconds            = var.wait_seconds
    RetryHours             = var.retry_hours
    JournalDays            = var.journal_days
    ApiBudgetPercent       = var.api_budget_percent
    Paused                 = var.paused
    AlarmTopicArn          = var.alarm_topic_arn
    AlarmEmail             = var.alarm_email
    NotifyTopicArn         = var.notify_topic_arn
    NotifyFormat           = var.notify_format
    LogLevel               = var.log_level
    LogRetentionDays       = var.log_retention_days
    LogGroupName           = var.log_group_name
    QueueNamePrefix        = var.queue_name_prefix
    Architecture           = var.architecture
  } : name => value == "" ? null : value }

  # The template refuses these too, but only in the apply.
  lifecycle {
    precondition {
      condition     = var.alarm_topic_arn == "" || strcontains(var.alarm_topic_arn, ":${data.aws_region.current.region}:")
      error_message = "alarm_topic_arn must be in ${data.aws_region.current.region}, the stack's region."
    }

    precondition {
      condition     = var.kms_key_arn == "" || strcontains(var.kms_key_arn, ":${data.aws_region.current.region}:")
      error_message = "kms_key_arn must be in ${data.aws_region.current.region}, the stack's region."
    }
  }
}
