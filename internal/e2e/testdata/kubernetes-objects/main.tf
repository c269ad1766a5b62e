# One object for each Kubernetes row of the claims table.

variable "namespace" {
  type    = string
  default = null
}

resource "kubernetes_namespace_v1" "this" {
  metadata { name = "shop" }
}

resource "kubernetes_persistent_volume_v1" "this" {
  metadata { name = "shop" }
  spec {
    access_modes = ["ReadWriteOnce"]
    capacity     = { storage = "1Gi" }
    persistent_volume_source {
      host_path { path = "/shop" }
    }
  }
}

resource "kubernetes_storage_class_v1" "this" {
  metadata { name = "shop" }
  storage_provisioner = "example.com/none"
}

resource "kubernetes_cluster_role_v1" "this" {
  metadata { name = "shop" }
  rule {
    api_groups = [""]
    resources  = ["pods"]
    verbs      = ["get"]
  }
}

resource "kubernetes_cluster_role_binding_v1" "this" {
  metadata { name = "shop" }
  role_ref {
    api_group = "rbac.authorization.k8s.io"
    kind      = "ClusterRole"
    name      = "shop"
  }
  subject {
    kind = "Group"
    name = "shop"
  }
}

resource "kubernetes_config_map_v1" "this" {
  metadata {
    name      = "shop"
    namespace = var.namespace
  }
}

resource "kubernetes_secret_v1" "this" {
  metadata {
    name      = "shop"
    namespace = var.namespace
  }
}

resource "kubernetes_service_v1" "this" {
  metadata {
    name      = "shop"
    namespace = var.namespace
  }
  spec {
    port { port = 80 }
  }
}

resource "kubernetes_service_account_v1" "this" {
  metadata {
    name      = "shop"
    namespace = var.namespace
  }
}

resource "kubernetes_deployment_v1" "this" {
  metadata {
    name      = "shop"
    namespace = var.namespace
  }
  wait_for_rollout = false
  spec {
    selector { match_labels = { app = "shop" } }
    template {
      metadata { labels = { app = "shop" } }
      spec {
        container {
          name  = "shop"
          image = "shop"
        }
      }
    }
  }
}

resource "kubernetes_stateful_set_v1" "this" {
  metadata {
    name      = "shop"
    namespace = var.namespace
  }
  wait_for_rollout = false
  spec {
    service_name = "shop"
    selector { match_labels = { app = "shop" } }
    template {
      metadata { labels = { app = "shop" } }
      spec {
        container {
          name  = "shop"
          image = "shop"
        }
      }
    }
  }
}

resource "kubernetes_daemon_set_v1" "this" {
  metadata {
    name      = "shop"
    namespace = var.namespace
  }
  wait_for_rollout = false
  spec {
    selector { match_labels = { app = "shop" } }
    template {
      metadata { labels = { app = "shop" } }
      spec {
        container {
          name  = "shop"
          image = "shop"
        }
      }
    }
  }
}

resource "kubernetes_job_v1" "this" {
  metadata {
    name      = "shop"
    namespace = var.namespace
  }
  wait_for_completion = false
  spec {
    template {
      metadata { labels = { app = "shop" } }
      spec {
        restart_policy = "Never"
        container {
          name  = "shop"
          image = "shop"
        }
      }
    }
  }
}

resource "kubernetes_cron_job_v1" "this" {
  metadata {
    name      = "shop"
    namespace = var.namespace
  }
  spec {
    schedule = "@daily"
    job_template {
      metadata {}
      spec {
        template {
          metadata { labels = { app = "shop" } }
          spec {
            restart_policy = "Never"
            container {
              name  = "shop"
              image = "shop"
            }
          }
        }
      }
    }
  }
}

resource "kubernetes_ingress_v1" "this" {
  metadata {
    name      = "shop"
    namespace = var.namespace
  }
  spec {
    default_backend {
      service {
        name = "shop"
        port { number = 80 }
      }
    }
  }
}

resource "kubernetes_persistent_volume_claim_v1" "this" {
  metadata {
    name      = "shop"
    namespace = var.namespace
  }
  wait_until_bound = false
  spec {
    access_modes = ["ReadOnlyMany"]
    resources { requests = { storage = "1Gi" } }
  }
}

resource "kubernetes_role_v1" "this" {
  metadata {
    name      = "shop"
    namespace = var.namespace
  }
  rule {
    api_groups = [""]
    resources  = ["pods"]
    verbs      = ["get"]
  }
}

resource "kubernetes_role_binding_v1" "this" {
  metadata {
    name      = "shop"
    namespace = var.namespace
  }
  role_ref {
    api_group = "rbac.authorization.k8s.io"
    kind      = "Role"
    name      = "shop"
  }
  subject {
    kind = "Group"
    name = "shop"
  }
}

resource "kubernetes_network_policy_v1" "this" {
  metadata {
    name      = "shop"
    namespace = var.namespace
  }
  spec {
    policy_types = ["Ingress"]
    pod_selector {}
  }
}
