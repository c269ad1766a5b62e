# A file that cannot be made without its folder.

variable "hostname" { type = string }
variable "folder_path" { type = string }
variable "cpus" {
  type    = number
  default = 1
}

resource "terraform_data" "server" {
  input = "${var.folder_path}/${var.hostname}"

  provisioner "local-exec" {
    command = "echo ${var.cpus} > ${self.input}"
  }
  provisioner "local-exec" {
    when    = destroy
    command = "rm ${self.input}"
  }
}
