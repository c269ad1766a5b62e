package claim

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// DescribeFile returns what stands, among a provider's settings, for a file with this content. That is a digest, since the file may be secret.
// Of a kubeconfig it covers only the servers, so that a new token is no new place.
func DescribeFile(content string) string {
	var kubeconfig struct {
		Clusters []struct {
			Name    string
			Cluster struct{ Server string }
		}
		Contexts []struct {
			Name    string
			Context struct{ Cluster string }
		}
		CurrentContext string `yaml:"current-context"`
	}
	_ = yaml.Unmarshal([]byte(content), &kubeconfig) // any other file has no clusters
	if len(kubeconfig.Clusters) == 0 {
		return "a file with the digest " + digest(content)
	}
	servers := map[string]string{}
	for _, entry := range kubeconfig.Clusters {
		servers[entry.Name] = entry.Cluster.Server
	}
	reached := map[string]string{} // by context, any of which a provider may choose
	for _, entry := range kubeconfig.Contexts {
		reached[entry.Name] = servers[entry.Context.Cluster]
	}
	places := slices.Compact(slices.Sorted(maps.Values(reached)))
	if len(places) == 0 {
		places = slices.Sorted(maps.Values(servers))
	}
	if len(places) > 1 {
		places = append(places, kubeconfig.CurrentContext, fmt.Sprint(reached))
	}
	return "a kubeconfig whose servers have the digest " + digest(strings.Join(places, " "))
}
