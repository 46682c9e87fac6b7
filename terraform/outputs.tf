output "stack_name" {
  description = "For the command line's --stack, and the destroy hook."
  value       = aws_cloudformation_stack.sweeper.name
}

output "request_queue_url" {
  description = "Where requests are sent."
  value       = aws_cloudformation_stack.sweeper.outputs["RequestQueueUrl"]
}

output "request_queue_arn" {
  description = "For senders' IAM policies, subscriptions and rules."
  value       = aws_cloudformation_stack.sweeper.outputs["RequestQueueArn"]
}

output "dead_letter_queue_url" {
  description = "Where the requests that failed are kept."
  value       = aws_cloudformation_stack.sweeper.outputs["DeadLetterQueueUrl"]
}

output "dead_letter_queue_arn" {
  description = "For operators' IAM policies."
  value       = aws_cloudformation_stack.sweeper.outputs["DeadLetterQueueArn"]
}

output "undelivered_events_queue_url" {
  description = "Where the EKS events that could not be queued are kept."
  value       = aws_cloudformation_stack.sweeper.outputs["UndeliveredEventsQueueUrl"]
}

output "journal_table_name" {
  description = "Where the sweeps are recorded."
  value       = aws_cloudformation_stack.sweeper.outputs["JournalTableName"]
}

output "journal_table_arn" {
  description = "For operators' and auditors' IAM policies."
  value       = aws_cloudformation_stack.sweeper.outputs["JournalTableArn"]
}

output "function_name" {
  description = "The FunctionName dimension of the metrics."
  value       = aws_cloudformation_stack.sweeper.outputs["FunctionName"]
}

output "function_role_arn" {
  description = "The role that a member account trusts."
  value       = aws_cloudformation_stack.sweeper.outputs["FunctionRoleArn"]
}

output "log_group_name" {
  description = "Where the reports are logged."
  value       = aws_cloudformation_stack.sweeper.outputs["LogGroupName"]
}
