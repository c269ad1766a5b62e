package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	cdpnetwork "github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
)

// A browser is a headless Chromium. Anything in its console fails the test, and that is where a policy's violation shows.
type browser struct {
	t   testing.TB
	ctx context.Context
	url string

	mu       sync.Mutex
	refusals []string // of pages with a 4xx status, which the console lists too
}

func newBrowser(p *process) *browser {
	t := p.t
	path, err := exec.LookPath("chromium")
	must(t, err)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1280, 800),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	limited, giveUp := context.WithTimeout(context.Background(), 25*time.Minute)
	allocator, release := chromedp.NewExecAllocator(limited, options...)
	ctx, quit := chromedp.NewContext(allocator)
	b := &browser{t: t, ctx: ctx, url: p.url}
	messages, refusal := chromedp.Console(ctx), regexp.MustCompile(`responded with a status of (4\d\d)`)
	var listening sync.WaitGroup
	listening.Go(func() {
		for m, err := range messages {
			if err != nil {
				return
			}
			b.mu.Lock()
			if status := refusal.FindStringSubmatch(m.Text); status != nil {
				b.refusals = append(b.refusals, status[1]+" "+m.URL)
			} else if m.Type != "debug" {
				t.Errorf("in the console: %v", m)
			}
			b.mu.Unlock()
		}
	})
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the page says:\n%.3000s", b.text("body"))
		}
		quit()
		release()
		giveUp()
		if listening.Wait(); len(b.refusals) > 0 {
			t.Errorf("refusals that the test did not expect: %v", b.refusals)
		}
	})
	return b
}

// wasRefused waits for the one refusal that the test has caused.
func (b *browser) wasRefused(status int) {
	b.t.Helper()
	eventually(b.t, fmt.Sprint("a request is refused with ", status), func() bool {
		b.mu.Lock()
		defer b.mu.Unlock()
		found := len(b.refusals) > 0 && strings.HasPrefix(b.refusals[0], fmt.Sprint(status))
		if found {
			b.refusals = b.refusals[1:]
		}
		return found
	})
}

// signIn follows a one-time link.
func (b *browser) signIn(u *user) {
	b.t.Helper()
	b.open(strings.TrimPrefix(strings.TrimSpace(u.cli(0, "portal")), b.url))
}

func (b *browser) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, giveUp := context.WithTimeout(b.ctx, 2*time.Minute)
	defer giveUp()
	must(b.t, chromedp.Do(ctx, actions...))
}

func (b *browser) open(path string) {
	b.t.Helper()
	b.do(chromedp.Navigate(b.url + path))
}

// eval returns a script's value as text, or "" while the page is between documents.
func (b *browser) eval(format string, args ...any) string {
	text, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("(async () => String(await ("+fmt.Sprintf(format, args...)+")))()", chromedp.EvalAwaitPromise))
	return text
}

func (b *browser) path() string { return b.eval("location.pathname") }

func (b *browser) text(selector string) string {
	return b.eval("document.querySelector(%q)?.innerText ?? ''", selector)
}

// sees waits until an element shows all the texts.
func (b *browser) sees(selector string, texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		eventually(b.t, fmt.Sprintf("%s shows %q", selector, text), func() bool { return strings.Contains(b.text(selector), text) })
	}
}

func (b *browser) value(selector string) string {
	return b.eval("document.querySelector(%q).value", selector)
}

// fill types over what a field has.
func (b *browser) fill(selector, text string) {
	b.t.Helper()
	b.eval("document.querySelector(%q).value = ''", selector)
	b.do(chromedp.SendKeys(chromedp.CSS(selector), text))
}

func (b *browser) choose(selector, option string) {
	b.t.Helper()
	chosen := b.eval("(e => { e.value = %q; e.dispatchEvent(new Event('change', {bubbles: true})); return e.value })(document.querySelector(%q))", option, selector)
	equal(b.t, "the choice in "+selector, chosen, option)
}

// click clicks the middle of an element with the mouse.
func (b *browser) click(selector string) {
	b.t.Helper()
	b.clickAt(fmt.Sprintf("document.querySelector(%q)", selector), 1)
}

// press clicks the link or button that begins with a label, and waits for the page that it leads to.
func (b *browser) press(label string) {
	b.t.Helper()
	b.pressTimes(label, 1)
}

func (b *browser) pressTimes(label string, times int) {
	b.t.Helper()
	b.eval("window.left = true")
	b.clickAt(fmt.Sprintf("[...document.querySelectorAll('main a, button')].find(e => e.innerText?.trim().startsWith(%q))", label), times)
	eventually(b.t, label+" leads on", func() bool { return b.eval("!window.left && document.readyState") == "complete" })
}

func (b *browser) clickAt(element string, times int) {
	b.t.Helper()
	var x, y float64
	eventually(b.t, "there is "+element, func() bool {
		_, err := fmt.Sscan(b.eval(`(e => { e.scrollIntoView({block: "center"}); const r = e.getBoundingClientRect(); return [r.x + r.width/2, r.y + r.height/2].join(" ") })(%s)`, element), &x, &y)
		return err == nil
	})
	for range times {
		b.do(chromedp.MouseClickXY(x, y))
	}
}

// slowDown gives each of the browser's requests 600 ms of latency.
func (b *browser) slowDown() {
	_, err := chromedp.Call(b.ctx, cdpnetwork.EmulateNetworkConditionsByRule, cdpnetwork.EmulateNetworkConditionsByRuleParams{
		MatchedNetworkConditions: []*cdpnetwork.Conditions{{Latency: 600, DownloadThroughput: -1, UploadThroughput: -1}},
	})
	must(b.t, err)
}

// holds waits until a control has a value.
func (b *browser) holds(name, want string) {
	b.t.Helper()
	eventually(b.t, fmt.Sprintf("%s holds %q", name, want), func() bool { return b.value(field(name)) == want })
}

func (b *browser) upload(selector, content string) {
	path := filepath.Join(b.t.TempDir(), "upload")
	write(b.t, content, path)
	b.do(chromedp.SetUploadFiles(chromedp.CSS(selector), []string{path}))
}

// isRefused presses a button, and waits for the reason why nothing was done.
func (b *browser) isRefused(label string, status int, why string) {
	b.t.Helper()
	b.press(label)
	b.wasRefused(status)
	b.sees("#problem", why)
}
