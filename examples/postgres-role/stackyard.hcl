title    = "PostgreSQL role"
category = "Databases"

dependency "database" {
  item  = "postgres-database"
  label = "Database"
}

input "name" { label = "Role name" }
input "database" { value = dependency.database.database }

operation "rotate-password" {
  label       = "Rotate the password"
  description = "The role gets a new password, and the old one stops working."
  replace     = ["random_password.this"]
}
