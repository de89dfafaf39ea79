# The UALink fabric manager. After an edit: systemctl reload ualfmd. That changes the tenants, the
# groups, the rules for nodes and most times. For any other key it asks for a restart.

# The rack's name. A node or switch that names another is kept out.
domain: rack1

# The scale-up protocol: ualoe or ualink. A device with the other is kept out.
#profile: ualoe

# What carries frames between nodes: raw (Ethernet) or udp, which NICs can spread over their queues.
#encapsulation: raw

# Where node agents dial in: one address or a list. For nodes on other machines, give an address
# on the management network, such as 192.0.2.1:9340, and set tls.
node_listen: unix:/run/ualink/nodes.sock

# A switch that the nodes hear is dialled if its address is in one of these, as in [192.0.2.0/24].
#management_prefixes: []

# Switches to dial in any case, as in [{address: 192.0.2.7, name: sw0, tray: 0, slot: 0}].
# An entry may also have dialect (openconfig or sonic), user, password_file and login.
#switches: []

# For a switch's address that has no port.
#gnmi_port: 9339

# The directory with ca.crt, tls.crt, tls.key and ca.crl, for all TCP connections. The user ualfmd
# must be able to read them. See ualctl pki issue manager.
#tls: /etc/ualink/ualfmd

# For switches whose certificates have no role: their CAs, or their self-signed certificates.
#switch_ca: /etc/ualink/switch-ca.crt

# A daemon's certificate that expires within so many days is a finding. 0 is never.
#certificate_notice_days: 30

# In place of tls: uses TCP in plain text, and authenticates nobody.
#insecure: false

# Where ualctl and orchestrators call: one address or a list.
#listen: unix:/run/ualink/ualfmd.sock

# Where to serve Prometheus metrics, to admins and viewers. Without this key, nowhere.
#metrics_listen: 127.0.0.1:9341

# On a Unix socket, this group may change the fabric, as root and the manager's own user may.
admin_group: ualink-admin

# This group may read all of it, with every tenant's vPods.
reader_group: ualink-reader

# Where the state is kept. The unit lets the manager write nowhere else.
#state_dir: /var/lib/ualink

# In place of state_dir, several managers can share the state and elect a leader, as in
# etcd://192.0.2.1:2379,192.0.2.2:2379,192.0.2.3:2379.
#store: sqlite

# Like tls, for the connections to etcd. Its CA must not be the rack's.
#store_tls: /etc/ualink/etcd

# A leader that etcd does not hear from for this long loses the lead.
#lease_seconds: 2

# What ualctl manager list calls this manager. Without this key, the host's name.
#name: head1

# Watch a rack that another manager runs, and write to no device.
#observe_only: false

# Who may have how much, as in [{name: acme, max_accelerators: 16, max_vpods: 4}]. A tenant that
# has root on its nodes also gets a list of them, nodes: [node0, node1], which no other may use.
#tenants: []

# Groups whose members are a tenant on the Unix socket, as in {acme: acme-users}.
#tenant_groups: {}

# Refuses a vPod that would have only part of a node.
#whole_nodes: false

# Lets tenants share a node, and have one that another has used. Only for tenants without root.
#share_nodes: false

# An encrypted vPod gets a new key this often.
#key_lifetime_seconds: 3600

# What a vPod with --reduce gets of each switch's reduction engine, while that has slots left.
#reduce_slots_per_vpod: 32

# vPods get their VLANs from this range. One that a switch has already is passed over.
#first_vlan: 2
#last_vlan: 4094

# For a device to confirm a write, before the rest goes on without it.
#device_timeout_seconds: 20

# For LLDP to confirm a link that has carrier.
#link_timeout_seconds: 75

# The least time between two readings of a device's counters. A large rack is read less often.
#counter_interval_seconds: 1

# A link that loses carrier so many times in this window is held down: first for the hold time,
# and then for twice as long each time.
#flap_count: 4
#flap_window_seconds: 60
#flap_hold_seconds: 10
