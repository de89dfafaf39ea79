# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# No shape of YAML, within the limit on its size, may take a program past 200 MB.
# shellcheck source=tests/cli/lib.sh
source "$TOP/tests/cli/lib.sh"

# repeat COUNT TEXT: each @ in TEXT becomes the number of the repeat.
repeat() {
	jq -jn --argjson count "$1" --arg text "$2" \
		'($text | split("@")) as $parts | if $parts[1] then range($count) | tostring as $i
		| $parts | join($i) else $text * $count end'
}

# A sanitizer maps terabytes for itself, so its builds run without the limit.
in_200_mb() (
	grep -qE '__[at]san_init' "$(type -P "$1")" || ulimit -d $((200 * 1000 * 1000 / 1024))
	exec "$@"
)

# layout_is_refused LIMIT: the layout is on standard input.
layout_is_refused() {
	cat >layout.yaml
	refused 2 "layout.yaml:[0-9]+: .*limit of $1" in_200_mb ualctl apply -f layout.yaml --dry-run
}

test_members_are_counted_before_they_are_expanded() {
	{ echo vpods: && repeat 4096 $'- {name: v@, nodes: "node[0-1023]"}\n'; } |
		layout_is_refused '4096 nodes and GUIDs'
	{ echo vpods: && repeat 12000 $'- {name: v@, nodes: "n[0-1023][0-3]"}\n'; } |
		layout_is_refused '4096 nodes and GUIDs'
	{ echo vpods: && repeat 30000 $'- {name: v@, accelerators: 0-1023}\n'; } |
		layout_is_refused '4096 IDs'
	{
		echo "vpods:"$'\n'"- {name: a, accelerators: &ids '$(repeat 4096 0,)'}"
		repeat 2000 $'- {name: v@, accelerators: *ids}\n'
	} | layout_is_refused '4096 IDs'
	echo 'vpods: [{name: v, nodes: "n[0-1023][0-1023][0-1023]"}]' | layout_is_refused '4096 names'
	echo "vpods: [{name: v, nodes: '$(repeat 1000000 n)[0-1023]'}]" | layout_is_refused '255 bytes'
}

test_brackets_are_not_read_to_their_end() {
	local unit
	for unit in '[' '{' '{a,' 'a,' '""' '? ' ': ' '&a ' '! ' $'a #\n'; do
		{ echo -n '[' && repeat $((4000000 / ${#unit})) "$unit"; } |
			layout_is_refused '262144 punctuation marks'
	done
	repeat 1000000 '[' >config.yaml
	refused 1 'limit of 262144' in_200_mb ualfmd --config config.yaml --check-config
}

test_small_values_are_counted() {
	local unit
	for unit in $'- a\n' $'-\n' $'a:\n' $'- []\n' $'---\n'; do
		repeat $((4000000 / ${#unit})) "$unit" | layout_is_refused '160000 keys and values'
	done
	{ echo -n 'vpods: [' && repeat 2000000 a,; } | layout_is_refused '160000 keys and values'
	repeat 2000000 '- ' | layout_is_refused '32 levels'
}

test_aliases_and_tags_count_as_written_out() {
	{
		echo "vpods:"$'\n'"- {name: a, size: 1, labels: &labels {$(repeat 1000 '@: x,')}}"
		repeat 2000 $'- {name: v@, size: 1, labels: *labels}\n'
	} | layout_is_refused '160000 keys and values'
	{
		echo "%TAG ! $(repeat 100000 x)"$'\n---'
		repeat 10000 $'- !a b\n'
	} | layout_is_refused '16777216 bytes'
}

# With no manager, a layout that has been read fails only at the call.
test_the_largest_real_layouts_are_read() {
	local labels
	labels=$(repeat 64 $'    example.org/key@: "a value of some 25 bytes"\n')
	{ echo vpods: && repeat 1024 $'- name: v@\n  accelerators: @\n  labels:\n'"$labels"$'\n'; } >layout.yaml
	refused 1 api.sock in_200_mb ualctl apply -f layout.yaml --dry-run
	jq -n '{vpods: [range(1024) | {name: "v\(.)", accelerators: [.],
		labels: [range(24) | {key: "example.org/key\(.)", value: "a-b"}] | from_entries}]}' >layout.json
	refused 1 api.sock in_200_mb ualctl apply -f layout.json --dry-run
}
