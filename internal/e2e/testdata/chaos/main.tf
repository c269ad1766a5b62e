# Each key is a real file. Each apply has a nonce of its own, which it adds to a log.

variable "dir" { type = string }
variable "keys" { type = list(string) }
variable "nonce" { type = string }

resource "local_file" "early" {
  filename = "${var.dir}/${var.keys[0]}"
  content  = var.keys[0]
}

resource "terraform_data" "once" {
  triggers_replace = var.nonce
  depends_on       = [local_file.early]

  provisioner "local-exec" {
    command = "echo ${var.nonce} >> ${dirname(var.dir)}/nonces; sleep 0.7"
  }
}

resource "local_file" "late" {
  for_each   = toset(slice(var.keys, 1, length(var.keys)))
  filename   = "${var.dir}/${each.key}"
  content    = each.key
  depends_on = [terraform_data.once]
}
