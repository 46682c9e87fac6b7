# Sweeps when it is destroyed. The cluster depends on it, and it depends on the VPC, so Terraform destroys the cluster,
# then sweeps, and then destroys the subnets and the VPC.

locals {
  through_the_stack = [
    "send", "--wait",
    "--stack", var.stack_name,
    "--region", coalesce(var.stack_region, var.region),
    "--cluster-region", var.region,
  ]
  with_own_credentials = ["clean", "--yes", "--region", var.region]

  arguments = concat(
    var.stack_name != "" ? local.through_the_stack : local.with_own_credentials,
    ["--account", var.account_id, "--vpc", var.vpc_id, "--timeout", var.timeout],
    [for kind in var.also_delete : "--also-delete=${kind}"],
    var.extra_arguments,
  )
}

# A provisioner that runs on destroy can read nothing but its own resource, so all that it needs is in the input.
resource "terraform_data" "sweep" {
  input = {
    command      = concat([var.program], local.arguments, ["--"])
    cluster_name = var.cluster_name
    subnet_ids   = var.subnet_ids
  }

  # This has no triggers_replace. A value that was merely unknown in a plan would then ask to sweep a live cluster.

  # With the command as the interpreter there is no shell, so nothing needs quoting on any system.
  provisioner "local-exec" {
    when        = destroy
    interpreter = self.input.command
    command     = self.input.cluster_name
  }
}
