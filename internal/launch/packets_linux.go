package launch

import (
	"math"

	"golang.org/x/net/bpf"
)

// A socket's filter sees a packet from its TCP or UDP header on, and the IP header at this offset.
const ipHeader = 0xfff00000

// packetFilter drops the packets that come from forbidden addresses.
func packetFilter(forbidden []Forbidden) []bpf.Instruction {
	var program []bpf.Instruction
	for _, f := range forbidden {
		program = append(program, dropIfAll(f.tests())...)
	}
	return append(program, bpf.RetConstant{Val: math.MaxUint32})
}

// A packetTest compares some bits of a packet with a value.
type packetTest struct {
	offset      uint32
	size        int
	mask, value uint32
	is          bpf.JumpTest
}

func (f Forbidden) tests() []packetTest {
	version := packetTest{offset: ipHeader, size: 1, mask: 0xf0, value: 4 << 4}
	source := uint32(ipHeader + 12)
	if len(f.Address) == 16 {
		version.value = 6 << 4
		source = ipHeader + 8
	}
	tests := []packetTest{version}
	for bit := 0; bit < f.Bits; bit += 32 {
		mask, value := f.word(bit)
		tests = append(tests, packetTest{offset: source + uint32(bit/8), size: 4, mask: mask, value: value})
	}
	port := packetTest{size: 2, mask: math.MaxUint16, value: uint32(f.Port)}
	if f.Port == 0 {
		port.value = dnsPort
		port.is = bpf.JumpNotEqual
	}
	return append(tests, port)
}

// dropIfAll goes on to whatever follows at the first test that fails.
func dropIfAll(tests []packetTest) []bpf.Instruction {
	const perTest = 3
	var program []bpf.Instruction
	for i, test := range tests {
		rest := perTest*(len(tests)-i-1) + 1
		program = append(program,
			bpf.LoadAbsolute{Off: test.offset, Size: test.size},
			bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: test.mask},
			bpf.JumpIf{Cond: test.is, Val: test.value, SkipFalse: uint8(rest)},
		)
	}
	return append(program, bpf.RetConstant{Val: 0})
}
