# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# For tests of encrypted vPods under the real manager.
# shellcheck source=tests/lab/tenants/lib.sh
source "$TOP/tests/lab/tenants/lib.sh"

# The netlink attributes SECRET_KEY and SECRET, up to the secret itself.
before_secret='0C001800.{16}24001900'

setup_file() {
	local node
	modprobe nlmon
	for node in node0 node2; do
		ip -n "$node" link show nlmon || ip -n "$node" link add name nlmon up type nlmon
	done
	reset_rack
}

setup() {
	set_timeout 30000
}

teardown() {
	uallab restore all
	delete_all_vpods
}

create_private() {
	change vpod create private --accels 0,4,5,8 --encrypt
}

# Root on a node can see every secret that the node is given.
sniff_netlink() {
	ip netns exec "$1" tcpdump -Z root --immediate-mode -U -i nlmon -w "$1.pcap" 2>"$1.log" &
	eventually grep -q listening "$1.log"
}

# secrets_of NODE COUNT: prints them, if it has had so many.
secrets_of() {
	basenc --base16 -w0 "$1.pcap" | grep -oP "$before_secret\K.{64}" | uniq >"$1.secrets"
	(($(wc -l <"$1.secrets") >= $2)) && cat "$1.secrets"
}

# read_secrets NODE COUNT: sets $secrets.
read_secrets() {
	eventually secrets_of "$@"
	# shellcheck disable=SC2034 # for the caller
	mapfile -t secrets <"$1.secrets"
}
