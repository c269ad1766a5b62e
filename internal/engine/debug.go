package engine

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// debugFile lies in the work folder beside the module, so that it is neither parked with a plan nor kept with a stack.
const debugFile = "debug.log"

// maxDebugLog is how much of a debug log's end is kept, which is where a failure shows.
const maxDebugLog = 8 << 20

// KeepDebugLog has the engine and its providers log at the level DEBUG from now on.
func (f *Folder) KeepDebugLog() { f.keepsDebugLog = true }

func (f *Folder) debugEnv() []string {
	if !f.keepsDebugLog {
		return nil
	}
	return []string{"TF_LOG=DEBUG", "TF_LOG_PATH=" + f.abs(debugFile)}
}

// DebugLog returns the last whole lines of the debug log, secrets included.
func (f *Folder) DebugLog() (string, error) {
	file, err := f.work.OpenFile(debugFile, os.O_RDONLY|syscall.O_NONBLOCK, 0) // the run may have put a pipe there
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	skipped := max(0, info.Size()-maxDebugLog)
	text, err := io.ReadAll(io.NewSectionReader(file, skipped, maxDebugLog))
	if err != nil {
		return "", err
	}
	if skipped == 0 {
		return string(text), nil
	}
	_, text, _ = bytes.Cut(text, []byte("\n")) // half a line may have half a secret
	return fmt.Sprintf("[… %d bytes cut …]\n%s", skipped, text), nil
}
