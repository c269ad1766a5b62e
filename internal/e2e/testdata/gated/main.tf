# A stack that a test can hold at any stage, through files in var.dir:
#   plan          is read while planning; as a pipe, it holds the plan
#   hold-create   holds the apply in the middle, while it exists
#   hold-destroy  does the same for a destroy
#   fail          fails the apply in the middle
# Each time the middle is entered, a line is added to log.

variable "dir" { type = string }

data "local_file" "plan" {
  filename = "${var.dir}/plan"
}

resource "local_file" "first" {
  filename = "${var.dir}/first"
  content  = "first"
}

resource "terraform_data" "middle" {
  input      = var.dir
  depends_on = [local_file.first]

  provisioner "local-exec" {
    command = "cd ${self.input}; echo create >> log; while [ -e hold-create ]; do sleep 0.05; done; [ ! -e fail ]"
  }

  provisioner "local-exec" {
    when    = destroy
    command = "cd ${self.input}; echo destroy >> log; while [ -e hold-destroy ]; do sleep 0.05; done"
  }
}

resource "local_file" "last" {
  filename   = "${var.dir}/last"
  content    = "last"
  depends_on = [terraform_data.middle]
}
