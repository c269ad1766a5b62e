package claim

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// DescribeFile returns what stands, among a provider's settings, for a file with this content.
// For a kubeconfig that is its servers, so that a new token is no new place. For any other it is a digest.
func DescribeFile(content string) string {
	var kubeconfig struct {
		Clusters []struct {
			Cluster struct{ Server string }
		}
		CurrentContext string `yaml:"current-context"`
	}
	_ = yaml.Unmarshal([]byte(content), &kubeconfig) // any other file has no clusters
	var servers []string
	for _, entry := range kubeconfig.Clusters {
		servers = append(servers, entry.Cluster.Server)
	}
	switch len(servers) {
	case 0:
		return "a file with the digest " + digest(content)
	case 1:
		return servers[0]
	default:
		slices.Sort(servers)
		return kubeconfig.CurrentContext + " among " + strings.Join(servers, ", ")
	}
}
