variable "name" {
  description = "Starts the names of the CloudFormation stacks."
  type        = string
  default     = "cluster-sweeper"
  nullable    = false
}

variable "create_role" {
  description = "False for the sweeper's own account, which needs only the forwarding from its other regions."
  type        = bool
  default     = true
  nullable    = false
}

variable "forwarding" {
  description = <<-TEXT
    Forward EKS's deletions from these regions to the default bus of the sweeper's account and region.
    If one cannot be forwarded, an alarm tells alarm_email, and the topic that alarm_topic_arns gives for its region.
  TEXT
  type = object({
    sweeper_bus_arn  = string
    regions          = set(string)
    alarm_email      = optional(string, "")
    alarm_topic_arns = optional(map(string), {})
  })
  default  = { sweeper_bus_arn = "", regions = [] }
  nullable = false
}

variable "tags" {
  description = "Tags for the stacks, which pass them on to their resources."
  type        = map(string)
  default     = {}
  nullable    = false
}

# Each of the rest is a parameter of member-role.yaml, and has its default. CloudFormation checks the values.

variable "function_role_arn" {
  description = "The main module's output of that name. No other role is trusted."
  type        = string
}

variable "mode" {
  description = "report can only read. delete can also delete, and admits the function only while its own mode is delete."
  type        = string
  default     = "report"
  nullable    = false
}

variable "also_delete" {
  description = "The further kinds that the role may remove in delete mode."
  type        = list(string)
  default     = []
  nullable    = false
}

variable "dns_zones" {
  description = "Ids of the hosted zones that the role may read, and change for dns-record."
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
  description = "A managed policy that limits the roles that this module makes."
  type        = string
  default     = ""
  nullable    = false
}

variable "role_name" {
  description = "The role's name."
  type        = string
  default     = "cluster-sweeper-member"
  nullable    = false
}

variable "role_path" {
  description = "The role's path."
  type        = string
  default     = "/"
  nullable    = false
}
