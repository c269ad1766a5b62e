package egress

import (
	"net/netip"
	"slices"
)

// Refused returns the ranges that the guard refuses, but for one more address, for a sandbox to keep a program from.
func (g Guard) Refused(except netip.Addr) []netip.Prefix {
	refused := slices.Clone(Metadata)
	for _, text := range []string{"127.0.0.0/8", "0.0.0.0/8", "169.254.0.0/16", "::/127", "fe80::/10"} {
		refused = append(refused, netip.MustParsePrefix(text))
	}
	for _, allowed := range append(slices.Clip(g.Allowed), netip.PrefixFrom(except, except.BitLen())) {
		var left []netip.Prefix
		for _, addresses := range refused {
			left = append(left, subtract(addresses, allowed)...)
		}
		refused = left
	}
	return refused
}

// subtract halves a range until each part is within the hole or beside it.
func subtract(whole, hole netip.Prefix) []netip.Prefix {
	if !whole.Overlaps(hole) {
		return []netip.Prefix{whole}
	}
	if hole.Bits() <= whole.Bits() {
		return nil
	}
	bytes := whole.Addr().AsSlice()
	bytes[whole.Bits()/8] |= 0x80 >> (whole.Bits() % 8)
	middle, _ := netip.AddrFromSlice(bytes) // it has the length of an address
	lower := netip.PrefixFrom(whole.Addr(), whole.Bits()+1)
	upper := netip.PrefixFrom(middle, whole.Bits()+1)
	return append(subtract(lower, hole), subtract(upper, hole)...)
}
