variable "name" {
  description = "The CloudFormation stack's name, which the command line takes as --stack."
  type        = string
  default     = "cluster-sweeper"
  nullable    = false
}

variable "function_zip" {
  description = "The path of the function's zip. If empty, it is the one that comes with the module in a release's deployment archive."
  type        = string
  default     = ""
  nullable    = false
}

variable "bucket" {
  description = "The name of an S3 bucket in the stack's region, for the zip and the template. Without it, the module makes one."
  type        = any
  default     = false
  nullable    = false

  validation {
    condition     = var.bucket == false || can(regex("^[a-zA-Z0-9._-]{3,}$", var.bucket)) && var.bucket != true
    error_message = "bucket must be a bucket's name. To have the module make one, leave it out or give null."
  }
}

variable "tags" {
  description = "Tags for the stack, which passes them on to its resources."
  type        = map(string)
  default     = {}
  nullable    = false
}

# Each of the rest is a parameter of template.yaml, and has its default. CloudFormation checks the values.

variable "mode" {
  description = "report only says what it would delete, and holds no right to do so. delete does it."
  type        = string
  default     = "report"
  nullable    = false
}

variable "clusters" {
  description = "Glob patterns for the names that may be swept."
  type        = list(string)
  default     = ["*"]
  nullable    = false

  # An empty parameter goes back to its default, which here would allow every name.
  validation {
    condition     = join(",", var.clusters) != ""
    error_message = "clusters needs at least one pattern."
  }
}

variable "protected_clusters" {
  description = "Glob patterns for the names that are never swept."
  type        = list(string)
  default     = []
  nullable    = false
}

variable "keep_tags" {
  description = "Your own tags that keep a resource from being deleted, each as KEY or KEY=VALUE."
  type        = list(string)
  default     = []
  nullable    = false
}

variable "max_deletions" {
  description = "A request that would delete more resources than this is refused."
  type        = number
  default     = 1000
  nullable    = false
}

variable "also_delete" {
  description = "The further kinds that a request may ask to have removed, such as instance and volume."
  type        = list(string)
  default     = []
  nullable    = false
}

variable "dns_zones" {
  description = "Ids of the hosted zones in which to look for DNS records."
  type        = list(string)
  default     = []
  nullable    = false
}

variable "snapshot_days" {
  description = "After how many days a deleted volume's snapshot expires. If null, it never does. With 0, none is taken."
  type        = number
  default     = null
}

variable "eks_trigger" {
  description = "Sweep after every deletion of an EKS cluster."
  type        = bool
  default     = false
  nullable    = false
}

variable "eks_scope" {
  description = "What the EKS trigger sweeps: controllers or owned."
  type        = string
  default     = "controllers"
  nullable    = false
}

variable "audit" {
  description = "Look for orphans daily. With eks_trigger, also catch up on lost events in other accounts and regions."
  type        = bool
  default     = false
  nullable    = false
}

variable "senders" {
  description = "ARNs of the roles, users, topics and rules that may send requests. If empty, IAM alone decides."
  type        = list(string)
  default     = []
  nullable    = false
}

variable "reply_queue_arns" {
  description = "ARNs of the queues that a request may name in replyTo."
  type        = list(string)
  default     = []
  nullable    = false
}

variable "event_bus" {
  description = "Name or ARN of an event bus that receives every final report."
  type        = string
  default     = ""
  nullable    = false
}

variable "accounts" {
  description = "Ids of up to 200 other accounts that may be swept, or the one word organization."
  type        = list(string)
  default     = []
  nullable    = false
}

variable "role_name" {
  description = "The role to assume in those accounts, after its path if it has one."
  type        = string
  default     = ""
  nullable    = false
}

variable "regions" {
  description = "The regions that may be swept, and are audited. If empty, any may be swept, and the stack's is audited."
  type        = list(string)
  default     = []
  nullable    = false
}

variable "narrow_policy" {
  description = "Have IAM deny the deletion of network resources that lack a controller's tag key."
  type        = bool
  default     = false
  nullable    = false
}

variable "permissions_boundary_arn" {
  description = "A managed policy that limits the function's role. It must allow kms:Decrypt, for the function's variables."
  type        = string
  default     = ""
  nullable    = false
}

variable "kms_key_arn" {
  description = "A customer-managed key in the stack's region, for the requests, the journal, the logs and the function's variables."
  type        = string
  default     = ""
  nullable    = false
}

variable "max_receives" {
  description = "Deliveries of a waiting request before it is dead-lettered: 3, 5, 10, 20, 30, 60, 120 or 240."
  type        = number
  default     = 60
  nullable    = false
}

variable "wait_seconds" {
  description = "How long one delivery may wait for network interfaces to be released."
  type        = number
  default     = 60
  nullable    = false
}

variable "retry_hours" {
  description = "For how long dead letters are retried hourly. 0 turns the retry off."
  type        = number
  default     = 24
  nullable    = false
}

variable "journal_days" {
  description = "For how long the journal keeps each new entry."
  type        = number
  default     = 400
  nullable    = false
}

variable "api_budget_percent" {
  description = "One invocation's share of AWS's documented rate limits."
  type        = number
  default     = 40
  nullable    = false
}

variable "paused" {
  description = "Stop consuming, retrying and auditing. Requests stay in the queue for up to 14 days."
  type        = bool
  default     = false
  nullable    = false
}

variable "alarm_topic_arn" {
  description = "An SNS topic in the stack's region that receives the alarms."
  type        = string
  default     = ""
  nullable    = false
}

variable "alarm_email" {
  description = "An address that receives the alarms, once it has confirmed the subscription."
  type        = string
  default     = ""
  nullable    = false
}

variable "notify_topic_arn" {
  description = "An SNS topic that receives a notice of each first failure, and a digest of each audit."
  type        = string
  default     = ""
  nullable    = false
}

variable "notify_format" {
  description = "text for email, or chat for Slack and Teams."
  type        = string
  default     = "text"
  nullable    = false
}

variable "log_level" {
  description = "INFO or DEBUG."
  type        = string
  default     = "INFO"
  nullable    = false
}

variable "log_retention_days" {
  description = "For how long logs, and with them the reports, are kept."
  type        = number
  default     = 90
  nullable    = false
}

variable "log_group_name" {
  description = "The log group's name. If empty, each stack that is created gets a new one."
  type        = string
  default     = ""
  nullable    = false
}

variable "queue_name_prefix" {
  description = "Starts the queues' names in place of the stack's name. Changing it loses their messages."
  type        = string
  default     = ""
  nullable    = false
}

variable "architecture" {
  description = "What the function's zip was built for."
  type        = string
  default     = "x86_64"
  nullable    = false
}
