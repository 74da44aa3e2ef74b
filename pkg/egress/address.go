package egress

import (
	"net/netip"
	"slices"

	"code.dny.dev/ssrf"
)

// metadata is where clouds hand a machine its credentials.
var metadata = prefixes(
	"169.254.169.254/32",     // nearly all
	"169.254.170.2/32",       // Amazon ECS
	"169.254.170.23/32",      // Amazon EKS
	"168.63.129.16/32",       // Azure
	"100.100.100.200/32",     // Alibaba
	"100.96.0.96/32",         // Volcengine
	"192.0.0.192/32",         // Oracle Classic
	"fd00:ec2::/32",          // Amazon
	"fd20:ce::254/128",       // Google
	"fd00:c1::a9fe:a9fe/128", // Oracle
	"fd00:a9fe:a9fe::1/128",  // Akamai
	"fd00:42::42/128",        // Scaleway
)

// tunnels carry an IPv4 address, and are no way to reach a server.
var tunnels = prefixes("::/96", "::ffff:0:0:0/96", "2001::/32", "2002::/16")

func prefixes(texts ...string) []netip.Prefix {
	parsed := make([]netip.Prefix, len(texts))
	for i, text := range texts {
		parsed[i] = netip.MustParsePrefix(text)
	}
	return parsed
}

func contains(ranges []netip.Prefix, addr netip.Addr) bool {
	return slices.ContainsFunc(ranges, func(p netip.Prefix) bool { return p.Contains(addr) })
}

// destination is where a packet to addr ends up.
func destination(addr netip.Addr) netip.Addr {
	if addr = addr.Unmap().WithZone(""); ssrf.IPv6NAT64Prefix.Contains(addr) {
		return embedded(addr, 96)
	}
	return addr
}

// embedded is the IPv4 address after a translation prefix of the given length,
// as RFC 6052 lays it out: around the ninth byte.
func embedded(addr netip.Addr, bits int) netip.Addr {
	b, at := addr.AsSlice(), bits/8
	if at <= 8 {
		b = slices.Delete(b, 8, 9)
	}
	return netip.AddrFrom4([4]byte(b[at:]))
}

// IsMetadata reports whether addr leads to a cloud's metadata service. It covers
// all link-local addresses, where more such services live, and a network's own
// translation prefix, which could be any.
func IsMetadata(addr netip.Addr) bool {
	addr = destination(addr)
	translated := func(bits int) bool { return contains(metadata, embedded(addr, bits)) }
	return contains(metadata, addr) || addr.IsLinkLocalUnicast() ||
		addr.Is6() && slices.ContainsFunc([]int{32, 40, 48, 56, 64, 96}, translated)
}

// isNoServer includes the unspecified address, which systems take for loopback.
func isNoServer(addr netip.Addr) bool {
	return !addr.IsValid() || addr.IsUnspecified() || addr.IsMulticast() || contains(tunnels, addr) && !addr.IsLoopback()
}
