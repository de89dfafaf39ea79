// SPDX-License-Identifier: GPL-2.0-only
/*
 * Carrying frames in UDP, so that NICs spread them over their receive queues, and can
 * split many from one packet. Documentation/reference/encapsulation.md has the bytes.
 *
 * The transport knows only raw frames. Here their ESUN header is exchanged for IPv4 and
 * UDP headers that say the same, and back. The IP addresses follow from the Ethernet
 * addresses, and the host's IP stack takes no part.
 *
 * A tag before the IP header would hide it from the NIC. So a switch's signal travels in the
 * spare bits above the two IDs of the frame's header, which the CRC and the cipher see as zero.
 */

#include <linux/etherdevice.h>
#include <linux/ip.h>
#include <linux/udp.h>
#include <net/ip.h>
#include <net/udp.h>

#include "udp.h"

#define UDP_PORT	1021		/* for experiments (RFC 4727), as the EtherType is */
#define PORT_DYNAMIC	0xc000
#define TOS_CLASS	GENMASK(7, 5)
#define TOS_ECN		GENMASK(1, 0)
#define ADDRESS_NETWORK	0x0a000000
#define ADDRESS_PLANE	GENMASK(23, 10)
#define ADDRESS_ID	GENMASK(9, 0)
#define ESUN_LEN	sizeof_field(struct ueth_header, esun)

/* In the source, and in the destination. */
#define ID_WANTS_SIGNAL	BIT(15)
#define ID_VALUE	GENMASK(14, 10)
#define ID_LOCATOR	GENMASK(15, 10)

struct udp_headers {
	struct iphdr ip;
	struct udphdr udp;
};

static_assert(sizeof(struct udp_headers) == ESUN_LEN + UETH_UDP_EXTRA);

static __be32 ip_address_of(const u8 *mac)
{
	return htonl(ADDRESS_NETWORK | FIELD_PREP(ADDRESS_PLANE, ueth_address_plane(mac)) |
		     FIELD_PREP(ADDRESS_ID, ueth_address_id(mac)));
}

/* Turns the ESUN header's wish for a signal into the bit for it, or back. */
static void udp_flip_wish(struct ueth_header *header)
{
	if (header->esun & cpu_to_be32(UETH_ESUN_WANTS_SIGNAL))
		header->source ^= cpu_to_be16(ID_WANTS_SIGNAL);
}

/* Returns the signal, and leaves the IDs as they were when the frame was sealed. */
static u16 udp_take_signal(struct ueth_header *header)
{
	u16 source = be16_to_cpu(header->source), destination = be16_to_cpu(header->destination);

	if (!(source & ID_WANTS_SIGNAL))
		return 0;
	header->source = cpu_to_be16(source & ADDRESS_ID);
	header->destination = cpu_to_be16(destination & ADDRESS_ID);
	return FIELD_PREP(UETH_SIGNAL_TYPE, UETH_SIGNAL_QUEUE) |
	       FIELD_PREP(UETH_SIGNAL_VALUE, FIELD_GET(ID_VALUE, source)) |
	       FIELD_PREP(UETH_SIGNAL_LOCATOR, FIELD_GET(ID_LOCATOR, destination));
}

/*
 * Appends the frame @skb to @packet, and consumes it. The device will cut the payload into
 * equal parts, and give each the same headers. Returns false if that would not work.
 */
bool ueth_udp_merge(struct sk_buff *packet, struct sk_buff *skb)
{
	struct skb_shared_info *info = skb_shinfo(packet);
	unsigned int payload = packet->len - ESUN_LEN, more = skb->len - ESUN_LEN;
	unsigned int size = info->gso_size ?: payload;
	bool stolen;
	int growth;

	if (more > size || payload % size || payload / size >= UDP_MAX_SEGMENTS ||
	    ETH_HLEN + sizeof(struct udp_headers) + payload + more >= GSO_LEGACY_MAX_SIZE ||
	    ueth_header(packet)->esun != ueth_header(skb)->esun ||
	    memcmp(eth_hdr(packet), eth_hdr(skb), ETH_HLEN))
		return false;

	udp_flip_wish(ueth_header(skb));
	__skb_pull(skb, ESUN_LEN);
	if (!skb_try_coalesce(packet, skb, &stolen, &growth)) {
		udp_flip_wish(__skb_push(skb, ESUN_LEN));
		return false;
	}
	kfree_skb_partial(skb, stolen);
	info->gso_type = SKB_GSO_UDP_L4;
	info->gso_size = size;
	info->gso_segs = payload / size + 1;
	return true;
}

/* Here skb->data is the Ethernet header, with UETH_UDP_EXTRA bytes of room before it. */
void ueth_udp_encapsulate(struct sk_buff *skb)
{
	u32 esun = get_unaligned_be32(skb->data + ETH_HLEN);
	struct ethhdr *eth = __skb_push(skb, UETH_UDP_EXTRA);
	struct udp_headers *headers = (struct udp_headers *)(eth + 1);
	unsigned int length = skb->len - ETH_HLEN - sizeof(headers->ip);

	udp_flip_wish((void *)(eth + 1) + UETH_UDP_EXTRA);
	memcpy(eth, skb->data + UETH_UDP_EXTRA, ETH_HLEN);
	eth->h_proto = htons(ETH_P_IP);
	skb->protocol = eth->h_proto;
	skb_reset_mac_header(skb);
	skb_set_network_header(skb, ETH_HLEN);
	skb_set_transport_header(skb, ETH_HLEN + sizeof(headers->ip));

	*headers = (struct udp_headers) {
		.ip.version = IPVERSION,
		.ip.ihl = sizeof(headers->ip) / sizeof(u32),
		.ip.tos = FIELD_PREP(TOS_CLASS, FIELD_GET(UETH_ESUN_CLASS, esun)) |
			  FIELD_PREP(TOS_ECN, FIELD_GET(UETH_ESUN_ECN, esun)),
		.ip.tot_len = htons(sizeof(headers->ip) + length),
		.ip.frag_off = htons(IP_DF),
		.ip.ttl = 1,
		.ip.protocol = IPPROTO_UDP,
		.udp.source = htons(PORT_DYNAMIC | FIELD_GET(UETH_ESUN_FLOW, esun)),
		.udp.dest = htons(UDP_PORT),
		.udp.len = htons(length),
	};
	headers->ip.saddr = ip_address_of(eth->h_source);
	headers->ip.daddr = ip_address_of(eth->h_dest);
	ip_send_check(&headers->ip);

	/* The frame's CRC makes UDP's checksum needless, but a device that splits insists on it. */
	if (skb_is_gso(skb)) {
		skb->ip_summed = CHECKSUM_PARTIAL;
		skb->csum_start = skb_transport_header(skb) - skb->head;
		skb->csum_offset = offsetof(struct udphdr, check);
		headers->udp.check = ~udp_v4_check(length, headers->ip.saddr, headers->ip.daddr, 0);
	}
}

/* Whether a packet is for the driver, and not for the host's own IP stack. */
bool ueth_udp_is_ours(const struct sk_buff *skb)
{
	const struct udp_headers *headers;
	struct udp_headers buffer;

	if (skb->protocol != htons(ETH_P_IP) ||
	    get_unaligned_be16(eth_hdr(skb)->h_dest) != UETH_ADDRESS_PREFIX)
		return false;
	headers = skb_header_pointer(skb, 0, sizeof(buffer), &buffer);
	return headers && headers->ip.protocol == IPPROTO_UDP &&
	       headers->udp.dest == htons(UDP_PORT);
}

/*
 * A virtual device hands on a merged packet whole, and GRO can make one. Consumes it, and
 * returns a list of its parts, which share its pages, or NULL.
 */
struct sk_buff *ueth_udp_split(struct sk_buff *packet)
{
	struct sk_buff *parts, *skb, *next;

	__skb_push(packet, packet->data - skb_mac_header(packet));
	parts = __skb_gso_segment(packet, NETIF_F_SG | NETIF_F_HW_CSUM, false);
	if (IS_ERR_OR_NULL(parts)) {
		kfree_skb(packet);
		return NULL;
	}
	consume_skb(packet);
	skb_list_walk_safe(parts, skb, next)
		__skb_pull(skb, skb_network_offset(skb));
	return parts;
}

/*
 * Makes a raw frame of a packet that is ours, and whose headers are linear and writable.
 * Returns the reason to refuse it, or zero. rx.c checks the Ethernet addresses.
 */
enum ualink_counter ueth_udp_decapsulate(struct sk_buff *skb)
{
	const struct udp_headers *headers = (struct udp_headers *)skb->data;
	const struct iphdr *ip = &headers->ip;
	u32 esun;

	if (skb->len < sizeof(*headers) || ip->version != IPVERSION ||
	    ip->ihl != sizeof(*ip) / sizeof(u32))
		return UALINK_CNT_RX_MALFORMED;
	if (ip_fast_csum(ip, ip->ihl))
		return UALINK_CNT_RX_BAD_CRC;
	if (ip_is_fragment(ip) || ntohs(ip->tot_len) > skb->len)
		return UALINK_CNT_RX_MALFORMED;
	if (ip->daddr != ip_address_of(eth_hdr(skb)->h_dest))
		return UALINK_CNT_RX_WRONG_DESTINATION;
	if (ip->saddr != ip_address_of(eth_hdr(skb)->h_source))
		return UALINK_CNT_RX_BAD_SOURCE;

	/* The transport reads nothing else of the ESUN header. */
	esun = FIELD_PREP(UETH_ESUN_ECN, FIELD_GET(TOS_ECN, ip->tos));
	put_unaligned_be32(esun, __skb_pull(skb, UETH_UDP_EXTRA));
	if (skb->len >= sizeof(struct ueth_header))
		*ueth_frame_signal(skb) = udp_take_signal(ueth_header(skb));
	skb->ip_summed = CHECKSUM_NONE;
	return 0;
}
