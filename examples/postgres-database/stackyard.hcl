title    = "PostgreSQL database"
category = "Databases"

input "name" { label = "Database name" }
input "env" { label = "Environment" }
input "connection_limit" { label = "Connection limit" }

operation "rotate-password" {
  label       = "Rotate the password"
  description = "The owner gets a new password, and the old one stops working."
  replace     = ["random_password.owner"]
}

operation "limit-connections" {
  label  = "Change the connection limit"
  inputs = ["connection_limit"]
}

output "password" { for_owner = true }
output "url" { for_owner = true }
