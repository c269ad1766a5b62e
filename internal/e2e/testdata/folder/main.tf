# A real folder. Making one that exists fails, and so does destroying one that has anything in it.

variable "dir" { type = string }
variable "name" { type = string }

resource "terraform_data" "folder" {
  input = "${var.dir}/${var.name}"

  provisioner "local-exec" {
    command = "mkdir ${self.input}"
  }
  provisioner "local-exec" {
    when    = destroy
    command = "rmdir ${self.input}"
  }
}

output "path" { value = terraform_data.folder.output }
