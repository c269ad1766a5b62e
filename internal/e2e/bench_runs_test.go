package e2e

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/testenv"
)

const (
	pathVariable = "variable \"path\" { type = string }\n"
	tinyModule   = pathVariable + `resource "terraform_data" "a" { input = var.path }`
	petModule    = pathVariable + `
		resource "random_pet" "name" {}
		resource "local_file" "name" {
		  filename = var.path
		  content  = random_pet.name.id
		}
		output "name" { value = random_pet.name.id }`
)

func benchBothEngines(b *testing.B, bench func(b *testing.B, engine api.Engine)) {
	for _, engine := range []api.Engine{api.EngineTerraform, api.EngineTofu} {
		b.Run(string(engine), func(b *testing.B) { bench(b, engine) })
	}
}

// compare takes turns between the service, the floor and the script, two orders at a time, and reports the medians.
func compare(b *testing.B, engine api.Engine, mirror, module string, orders, rounds int) {
	u, l := onDisk(b, "STACKYARD_PROVIDER_MIRROR="+mirror), newBaseline(b, engine, mirror, module)
	u.publish("item", engine, files{"main.tf": module})
	var service, floor, script timings
	for range rounds {
		service.add(func() { u.orderAll("main", "item", orders) })
		floor.add(func() { spread(orders, 2, l.floor) })
		script.add(func() { spread(orders, 2, l.script) })
	}
	report(b, map[string]float64{
		"s-service": service.median(), "s-floor": floor.median(), "s-script": script.median(),
		"service/floor": service.median() / floor.median(), "script/service": script.median() / service.median(),
	})
}

func BenchmarkTwentyOrders(b *testing.B) {
	benchBothEngines(b, func(b *testing.B, engine api.Engine) { compare(b, engine, testenv.Mirror(b), petModule, 20, 3) })
}

// BenchmarkBucket orders a bucket from moto, checks it for drift and previews an update. The floor of the last two is a plan and a show.
func BenchmarkBucket(b *testing.B) {
	needsNoRouteOut(b)
	benchBothEngines(b, func(b *testing.B, engine api.Engine) {
		module := read("testdata/aws-bucket/main.tf")
		mirror := testenv.Mirror(b) + "-aws"
		_, env := startMoto(b)
		u := onDisk(b, "STACKYARD_PROVIDER_MIRROR="+mirror)
		u.setEnv(env)
		u.publish("item", engine, files{"main.tf": module})
		l := newBaseline(b, engine, mirror, module)
		for name, value := range env {
			l.env = append(l.env, name+"="+value)
		}
		var first, order, floor, script, drift, preview, planFloor timings
		first.add(func() { u.orderAll("main", "item", 1) }) // which fills the cache
		id := u.stacks()[0].ID
		for range 3 {
			var applied string
			order.add(func() { u.orderAll("main", "item", 1) })
			floor.add(func() { applied = l.floorFolder() })
			script.add(func() { l.script(0) })
			drift.add(func() { u.follow(u.start(id, api.NewRun{Action: api.ActionDrift})) })
			preview.add(func() { u.follow(u.start(id, api.NewRun{Action: api.ActionUpdate, Preview: true})) })
			planFloor.add(func() { l.planShow(applied, floorEnv...) })
		}
		report(b, map[string]float64{
			"s-first": first[0], "s-order": order.median(), "s-floor": floor.median(), "s-script": script.median(),
			"s-drift": drift.median(), "s-preview": preview.median(), "s-plan-floor": planFloor.median(),
			"order/floor":   order.median() / floor.median(),
			"drift/floor":   drift.median() / planFloor.median(),
			"preview/floor": preview.median() / planFloor.median(),
		})
	})
}

func needsNoRouteOut(b *testing.B) {
	addresses, err := net.InterfaceAddrs()
	must(b, err)
	for _, address := range addresses {
		if !address.(*net.IPNet).IP.IsLoopback() {
			b.Fatal("this needs a network namespace with no route out: run it with `make bench`")
		}
	}
}

// BenchmarkLargeStack holds one order against the floor, and the service's peak memory against the state.
func BenchmarkLargeStack(b *testing.B) {
	benchBothEngines(b, func(b *testing.B, engine api.Engine) {
		for _, size := range []struct{ resources, bytes int }{{1000, 1}, {10, 25e5}} {
			b.Run(fmt.Sprintf("%dx%dB", size.resources, size.bytes), func(b *testing.B) {
				module := pathVariable + fmt.Sprintf(`resource "terraform_data" "a" {
				  count = %d
				  input = join("", [for i in range(%d) : join("", [for j in range(%d) : sha512("${count.index}.${i}.${j}")])])
				}`, size.resources, max(1, size.bytes/128/100), min(100, size.bytes))
				u, l := onDisk(b), newBaseline(b, engine, testenv.Mirror(b), module)
				u.publish("item", engine, files{"main.tf": module})
				var service, floor timings
				idle := u.megabytes("VmRSS")
				l.floor(0) // a virtual machine is slow to hand out memory for the first time
				service.add(func() { u.orderAll("main", "item", 1) })
				peak, cpu := u.megabytes("VmHWM"), u.cpuSeconds()
				floor.add(func() { l.floor(0) })
				report(b, map[string]float64{
					"s-service": service[0], "s-floor": floor[0], "service/floor": service[0] / floor[0], "s-own-cpu": cpu,
					"MB-state": float64(len(u.state(u.stacks()[0].ID))) / 1e6, "MB-over-idle": peak - idle,
				})
			})
		}
	})
}

// cpuSeconds returns what the process itself has used, without its children.
func (p *process) cpuSeconds() (seconds float64) {
	for _, ticks := range strings.Fields(read("/proc", strconv.Itoa(p.command.Process.Pid), "stat"))[13:15] {
		n, err := strconv.ParseFloat(ticks, 64)
		must(p.t, err)
		seconds += n / 100
	}
	return seconds
}

// BenchmarkStart measures from before an order is sent until a script in the engine's place has read the clock.
func BenchmarkStart(b *testing.B) {
	engine, err := exec.LookPath("tofu")
	must(b, err)
	dir := b.TempDir()
	must(b, os.WriteFile(filepath.Join(dir, "tofu"), fmt.Appendf(nil, "#!/bin/sh\n[ $1 != plan ] || date +%%s%%N >%s/$(basename ${PWD%%/work/module})\nexec %s \"$@\"\n", dir, engine), 0o755))
	u := onDisk(b, "STACKYARD_TOFU="+filepath.Join(dir, "tofu"), "STACKYARD_SANDBOX_WRITABLE="+dir, "STACKYARD_SANDBOX_READABLE="+engine)
	u.publish("item", api.EngineTofu, files{"main.tf": tinyModule})
	lastOf := func(orders int) (delays timings) {
		for range 30 {
			var sent time.Time
			runs := make([]api.Run, orders)
			for i := range runs {
				sent, runs[i] = time.Now(), u.order("item", inputs{"path": "a"})
			}
			for _, run := range runs {
				u.succeeds(run)
			}
			started, err := strconv.ParseInt(strings.TrimSpace(read(dir, runs[orders-1].StackID)), 10, 64)
			must(b, err)
			delays = append(delays, time.Unix(0, started).Sub(sent).Seconds())
		}
		return delays
	}
	report(b, map[string]float64{"ms-idle": 1000 * lastOf(1).median(), "ms-back-to-back": 1000 * lastOf(2).median()})
}

// BenchmarkMoreWorkers gives each process as many orders as it has slots, of a module that sleeps 30 s.
func BenchmarkMoreWorkers(b *testing.B) {
	u := onDisk(b, "STACKYARD_WORKERS=0")
	figures, workers := map[string]float64{}, 0
	var took timings
	for i, processes := range []int{1, 2, 4} {
		for ; workers < processes; workers++ {
			u.worker("--workers=2")
		}
		u.publish("item", "", files{"main.tf": pathVariable + `resource "time_sleep" "a" { create_duration = "30s" }`})
		took.add(func() { u.orderAll("main", "item", 2*processes) })
		figures[fmt.Sprint("s-with-", processes)], figures[fmt.Sprint("percent-of-linear-with-", processes)] = took[i], 100*took[0]/took[i]
	}
	report(b, figures)
}
