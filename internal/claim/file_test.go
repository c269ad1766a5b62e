package claim

import (
	"testing"

	"github.com/stackyard/stackyard/internal/testenv"
)

func TestAKubeconfigStandsForItsServerAndNotItsToken(t *testing.T) {
	kubeconfig := func(server, token string) string {
		return DescribeFile("clusters:\n- cluster: {server: " + server + "}\nusers:\n- user: {token: " + token + "}\n")
	}
	testenv.Equal(t, "with a new token", kubeconfig("https://a", "new"), kubeconfig("https://a", "old"))
	testenv.Equal(t, "with another server", kubeconfig("https://b", "old"), "https://b")
	testenv.Equal(t, "two other files are alike", DescribeFile("one") == DescribeFile("two"), false)
}
