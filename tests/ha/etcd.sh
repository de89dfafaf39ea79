# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash disable=SC2034
# A real etcd, for the tests and the benchmark. It keeps its files in the current directory.

# An address of this shell's own, so that fixed ports clash with nobody's.
host=127.86.$((BASHPID >> 8 & 255)).$((BASHPID % 253 + 1))

# start_etcd COUNT [tls]: sets $store, and $store_options with what a manager needs for it.
start_etcd() {
	local i
	etcd_count=$1 etcd_scheme=http etcd_clients=() etcd_peers=()
	for ((i = 0; i < $1; i++)); do
		etcd_clients+=("$host:1237$i") etcd_peers+=("member$i=http://$host:1238$i")
	done
	store=etcd://$(with_commas "${etcd_clients[@]}")
	store_options=(--insecure) etcd_tls=()
	if [[ ${2:-} ]]; then
		ualctl pki init --ca etcd-ca >/dev/null
		ualctl pki issue manager etcd --ca etcd-ca --host "$host" >/dev/null
		etcd_scheme=https store_options=(--store-tls "$PWD/etcd")
		etcd_tls=(--client-cert-auth --trusted-ca-file etcd/ca.crt --cert-file etcd/tls.crt
			--key-file etcd/tls.key)
	fi
	for ((i = 0; i < $1; i++)); do start_member "$i"; done
	await_etcd
}

with_commas() {
	local IFS=,
	echo "$*"
}

# start_member INDEX
start_member() {
	local client=$etcd_scheme://${etcd_clients[$1]} peer=${etcd_peers[$1]#*=}
	etcd --name "member$1" --data-dir "member$1" --logger zap --log-level error --pre-vote \
		--listen-client-urls "$client" --advertise-client-urls "$client" "${etcd_tls[@]}" \
		--listen-peer-urls "$peer" --initial-advertise-peer-urls "$peer" \
		--initial-cluster "$(with_commas "${etcd_peers[@]}")" &>>etcd.log &
	members[$1]=$!
}

# end_process PID
end_process() {
	kill -KILL "$1"
	wait "$1" 2>/dev/null || true
}

# exec_etcdctl ARGUMENT...: replaces this shell.
exec_etcdctl() {
	local tls=()
	[[ $etcd_scheme == http ]] || tls=(--cacert etcd/ca.crt --cert etcd/tls.crt --key etcd/tls.key)
	no_proxy=$host exec etcdctl --endpoints "$(with_commas "${etcd_clients[@]}")" "${tls[@]}" "$@"
}

ask_etcd() {
	(exec_etcdctl "$@")
}

# Until every member is part of a quorum.
await_etcd() {
	eventually ask_etcd endpoint health
}

# The index of the member that leads etcd itself.
etcd_leader() {
	ask_etcd endpoint status -w json |
		jq -er 'map(select(.Status | .leader == .header.member_id))[0].Endpoint[-1:]'
}
