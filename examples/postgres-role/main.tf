terraform {
  required_providers {
    postgresql = { source = "cyrilgdn/postgresql", version = "~> 1.26" }
    random     = { source = "hashicorp/random", version = "~> 3.6" }
  }
}

variable "name" {
  description = "The role's name."
  type        = string

  validation {
    condition     = can(regex("^[a-z][a-z0-9_]{0,40}$", var.name))
    error_message = "Use up to 41 lower-case letters, digits and underscores, starting with a letter."
  }
}

variable "database" {
  description = "The database that it may connect to."
  type        = string
}

variable "host" {
  description = "The server."
  type        = string
}

variable "port" {
  description = "The server's port."
  type        = number
  default     = 5432
}

variable "sslmode" {
  description = "How to secure connections: disable, require, verify-ca or verify-full."
  type        = string
  default     = "require"
}

provider "postgresql" {
  host      = var.host
  port      = var.port
  sslmode   = var.sslmode
  superuser = false
}

resource "random_password" "this" {
  length  = 32
  special = false
}

resource "postgresql_role" "this" {
  name     = var.name
  login    = true
  password = random_password.this.result

  # It owns nothing.
  skip_reassign_owned = true
}

resource "postgresql_grant" "connect" {
  database    = var.database
  role        = postgresql_role.this.name
  object_type = "database"
  privileges  = ["CONNECT"]
}

output "username" {
  description = "The role's name."
  value       = postgresql_role.this.name
}

output "url" {
  description = "A connection URL, for psql or an application."
  value       = "postgres://${var.name}:${random_password.this.result}@${var.host}:${var.port}/${var.database}?sslmode=${var.sslmode}"
  sensitive   = true
}
