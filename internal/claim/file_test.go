package claim

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stackyard/stackyard/internal/testenv"
)

func TestAKubeconfigStandsForTheServersThatItsContextsReach(t *testing.T) {
	const a, b = "{name: a, cluster: {server: 'https://a'}}", "{name: b, cluster: {server: 'https://b'}}"
	kubeconfig := func(clusters, main, other, token string) string {
		return DescribeFile(fmt.Sprintf("clusters: [%s]\ncurrent-context: main\nusers: [{user: {token: %s}}]\n"+
			"contexts: [{name: main, context: {cluster: %s}}, {name: other, context: {cluster: %s}}]", clusters, token, main, other))
	}
	atA := kubeconfig(a+","+b, "a", "a", "old")
	testenv.Equal(t, "with a new token", kubeconfig(a+","+b, "a", "a", "new"), atA)
	testenv.Equal(t, "without an unused cluster", kubeconfig(a, "a", "a", "old"), atA)
	testenv.Equal(t, "its contexts lead elsewhere", kubeconfig(a+","+b, "b", "b", "old") == atA, false)
	testenv.Equal(t, "its contexts are swapped", kubeconfig(a+","+b, "a", "b", "old") == kubeconfig(a+","+b, "b", "a", "old"), false)
	testenv.Equal(t, "it shows a server", strings.Contains(atA, "https://"), false)
	testenv.Equal(t, "two other files are alike", DescribeFile("one") == DescribeFile("two"), false)
}
