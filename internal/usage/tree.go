// Package usage measures what a tree of processes takes of a machine, and reins it in.
package usage

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// A Process is one of a tree.
type Process struct {
	PID     int
	Depth   int   // 1 for a child of the top
	Threads []int // their ids
}

// A Tree is what all the descendants of a process use.
type Tree struct {
	Processes []Process // parents first, and of siblings the oldest
	Threads   int
	Memory    uint64 // in bytes, but for files that are mapped, which the kernel can drop
	Deleted   uint64 // the bytes of files that have no name any more, and are still open
}

// CanMeasure reports whether the kernel lists each process's children.
func CanMeasure() bool {
	_, err := os.Stat("/proc/thread-self/children")
	return err == nil
}

// Below measures the descendants of a process. Those that end meanwhile are left out.
func Below(top int) Tree {
	var t Tree
	if top == 0 {
		return t
	}
	deleted := map[fileID]bool{}
	queue := []Process{{PID: top}}
	for ; len(queue) > 0; queue = queue[1:] {
		p := queue[0]
		p.Threads = numbers(names(proc(p.PID, "task")))
		for _, thread := range p.Threads {
			children, _ := os.ReadFile(proc(p.PID, "task", strconv.Itoa(thread), "children"))
			for _, child := range numbers(strings.Fields(string(children))) {
				queue = append(queue, Process{PID: child, Depth: p.Depth + 1})
			}
		}
		if p.Depth == 0 {
			continue
		}
		t.Processes = append(t.Processes, p)
		t.Threads += len(p.Threads)
		t.Memory += memoryOf(p)
		t.addDeletedFiles(p.PID, deleted)
	}
	return t
}

// OwnMemory returns this process's memory, counted as a Tree's.
func OwnMemory() uint64 { return memoryOf(Process{PID: os.Getpid(), Threads: []int{os.Getpid()}}) }

// memoryOf asks the newest thread, since a first thread that has ended shows none.
func memoryOf(p Process) (size uint64) {
	if len(p.Threads) == 0 {
		return 0
	}
	status, _ := os.ReadFile(proc(p.PID, "task", strconv.Itoa(p.Threads[len(p.Threads)-1]), "status"))
	for line := range strings.Lines(string(status)) {
		name, value, _ := strings.Cut(line, ":")
		if name == "RssAnon" || name == "RssShmem" || name == "VmSwap" || name == "VmPTE" {
			kilobytes, _ := strconv.ParseUint(strings.Trim(value, " \tkB\n"), 10, 64)
			size += kilobytes << 10
		}
	}
	return size
}

// addDeletedFiles counts each file once. One that only ever was in memory counts as memory.
func (t *Tree) addDeletedFiles(pid int, seen map[fileID]bool) {
	for _, fd := range names(proc(pid, "fd")) {
		target, _ := os.Readlink(proc(pid, "fd", fd))
		if !strings.HasSuffix(target, " (deleted)") {
			continue
		}
		info, err := os.Stat(proc(pid, "fd", fd))
		if err != nil {
			continue
		}
		id, size := describe(info)
		if seen[id] {
			continue
		}
		seen[id] = true
		if strings.HasPrefix(target, "/memfd:") {
			t.Memory += size
		} else {
			t.Deleted += size
		}
	}
}

// KillAllBut spares the oldest processes at each depth: as many as spared has for it, from depth 1 on. Any later ones there are orphans.
func (t Tree) KillAllBut(spared ...int) {
	seen := map[int]int{}
	for _, p := range t.Processes {
		seen[p.Depth]++
		if p.Depth > len(spared) || seen[p.Depth] > spared[p.Depth-1] {
			_ = syscall.Kill(p.PID, syscall.SIGKILL) // it may have ended
		}
	}
}

func proc(pid int, within ...string) string {
	return filepath.Join(append([]string{"/proc", strconv.Itoa(pid)}, within...)...)
}

func names(path string) []string {
	dir, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0)
	return names
}

func numbers(texts []string) (numbers []int) {
	for _, text := range texts {
		if n, err := strconv.Atoi(text); err == nil {
			numbers = append(numbers, n)
		}
	}
	return numbers
}
