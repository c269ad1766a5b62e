input "folder" { type = string }

component "folder" {
  item    = "folder"
  version = "1.0.0"
  shared  = true
  inputs  = { name = input.folder }
}

input "folder_path" { value = component.folder.path }
