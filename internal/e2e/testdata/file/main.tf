# Writes one file. Each apply of a new stack also adds a line to applies.log.

variable "dir" { type = string }
variable "name" { type = string }

variable "text" {
  type    = string
  default = "hello"
}

variable "note" {
  type    = string
  default = ""
}

resource "local_file" "this" {
  filename = "${var.dir}/${var.name}.txt"
  content  = var.text
}

resource "terraform_data" "note" {
  input = var.note

  provisioner "local-exec" {
    command = "echo ${var.name} >> ${var.dir}/applies.log"
  }
}

output "path" { value = local_file.this.filename }
output "note" { value = terraform_data.note.output }
