//go:build !linux

package providerproxy

import "net"

// isInThisSandbox has nothing to ask where there is no sandbox. The socket's folder keeps other users out.
func isInThisSandbox(*net.UnixConn) bool { return true }
