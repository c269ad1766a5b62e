# Four PostgreSQL objects, one for each way of drifting.

terraform {
  required_providers {
    postgresql = { source = "cyrilgdn/postgresql" }
  }
}

variable "name" { type = string }
variable "host" { type = string }
variable "port" { type = number }

provider "postgresql" {
  host    = var.host
  port    = var.port
  sslmode = "disable"
}

resource "postgresql_role" "tolerant" {
  name = "${var.name}_tolerant"
  lifecycle {
    ignore_changes = [connection_limit]
  }
}

resource "postgresql_role" "strict" {
  name             = "${var.name}_strict"
  connection_limit = 5
}

resource "postgresql_database" "encoded" {
  name     = "${var.name}_encoded"
  encoding = "UTF8"
}

resource "postgresql_role" "needed" {
  name = "${var.name}_needed"
}
