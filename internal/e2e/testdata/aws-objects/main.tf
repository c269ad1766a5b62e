# One object for each AWS row of the claims table that moto serves.
# With respelled, each has another spelling of its name, where AWS has one.

variable "zone_id" { type = string }

variable "respelled" {
  type    = bool
  default = false
}

locals {
  any_case = var.respelled ? "SHOP" : "shop"
  role     = "arn:aws:iam::123456789012:role/shop"
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "lambda.amazonaws.com" } }]
  })
}

data "aws_subnets" "default" {}

resource "aws_s3_bucket" "this" { bucket = "shop" }

resource "aws_s3_bucket_policy" "this" {
  bucket = aws_s3_bucket.this.bucket
  policy = local.policy
}

resource "aws_route53_record" "this" {
  zone_id = var.zone_id
  name    = var.respelled ? "Shop.example.com." : "shop.example.com"
  type    = "A"
  ttl     = 60
  records = ["192.0.2.1"]
}

resource "aws_iam_role" "this" {
  name               = local.any_case
  assume_role_policy = local.policy
}

resource "aws_iam_user" "this" { name = local.any_case }
resource "aws_iam_group" "this" { name = local.any_case }
resource "aws_iam_instance_profile" "this" { name = local.any_case }

resource "aws_iam_policy" "this" {
  name   = local.any_case
  policy = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "s3:GetObject", Resource = "*" }] })
}

resource "aws_lambda_function" "this" {
  function_name = "shop"
  role          = aws_iam_role.this.arn
  package_type  = "Image"
  image_uri     = "${aws_ecr_repository.this.repository_url}:1"
}

resource "aws_dynamodb_table" "this" {
  name         = "shop"
  billing_mode = "PAY_PER_REQUEST"
  hash_key     = "id"
  attribute {
    name = "id"
    type = "S"
  }
}

resource "aws_sqs_queue" "this" { name = "shop" }
resource "aws_sns_topic" "this" { name = "shop" }
resource "aws_ecr_repository" "this" { name = "shop" }
resource "aws_ecs_cluster" "this" { name = "shop" }

resource "aws_eks_cluster" "this" {
  name     = "shop"
  role_arn = local.role
  vpc_config { subnet_ids = data.aws_subnets.default.ids }
}

resource "aws_eks_node_group" "this" {
  cluster_name    = aws_eks_cluster.this.name
  node_group_name = "shop"
  node_role_arn   = local.role
  subnet_ids      = data.aws_subnets.default.ids
  scaling_config {
    desired_size = 1
    min_size     = 1
    max_size     = 1
  }
}

resource "aws_db_instance" "this" {
  identifier        = "shop"
  engine            = "postgres"
  instance_class    = "db.t3.micro"
  allocated_storage = 10
  username          = "owner"
  password          = "made-up-password"
}

resource "aws_db_subnet_group" "this" {
  name       = "shop"
  subnet_ids = data.aws_subnets.default.ids
}

resource "aws_rds_cluster" "this" {
  cluster_identifier = "shop"
  engine             = "aurora-postgresql"
  master_username    = "owner"
  master_password    = "made-up-password"
}

resource "aws_cloudwatch_log_group" "this" { name = "shop" }

resource "aws_cloudwatch_event_rule" "this" {
  name                = "shop"
  event_bus_name      = var.respelled ? "default" : null
  schedule_expression = "rate(1 day)"
}

resource "aws_ssm_parameter" "this" {
  name           = var.respelled ? "/shop" : "shop"
  type           = "String"
  insecure_value = "open"
}

resource "aws_secretsmanager_secret" "this" { name = "shop" }
resource "aws_kms_key" "key" {}

resource "aws_kms_alias" "this" {
  name          = "alias/shop"
  target_key_id = aws_kms_key.key.id
}

resource "aws_lb" "this" {
  name    = "shop"
  subnets = data.aws_subnets.default.ids
}
