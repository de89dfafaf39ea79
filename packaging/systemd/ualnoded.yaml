# The UALink node agent. After an edit: ualnoded --check-config && systemctl restart ualnoded

# Must be the manager's.
domain: rack1

# This node's position in the rack, from 0. Each node has its own.
slot: 0

# The manager's node_listen address, or a list of each one's. For a manager on another machine,
# such as 192.0.2.1:9340, set tls.
manager: unix:/run/ualink/nodes.sock

# The directory with ca.crt, tls.crt, tls.key and ca.crl, which must belong to root. The certificate
# must have this node's name and slot. See ualctl pki issue node.
#tls: /etc/ualink/ualnoded

# In place of tls: uses TCP in plain text, and authenticates nobody.
#insecure: false

# Which driver runs the accelerators: ualink for ualink.ko, or amd for AMD's ifoe-cfg.
#backend: ualink

# Report the accelerators of a node that another manager runs, and write to none.
#observe_only: false

# In order of position; while there are none, the agent is idle. Each has a guid (64 bits, unique
# in the domain) and its Ethernet devices, station by station. ports_per_station (1 to 4) and
# memory are optional. For example:
#   - guid: 0x0255a1ce00000000
#     ports: [eth1, eth2, eth3, eth4]
#     ports_per_station: 2
#     memory: 432GB
# With the amd back end, a pci_address such as 0000:05:00.1 stands in place of the ports.
accelerators:

# How many accelerators a node of this rack has room for. The default is the number listed.
#accelerator_slots: 4

# The node's name in the fabric. The default is the host name.
#name: node0

# The scale-up protocol: ualoe or ualink. Must be the manager's.
#profile: ualoe

# With the amd back end: where to keep what the devices have no room for, until the next boot.
#runtime_dir: /run/ualnoded

# Keeps the newest list of revoked certificates, across reboots.
#state_dir: /var/lib/ualnoded

# With the amd back end: how long a call may stay in the driver.
#driver_timeout_seconds: 10

# Where lldpd listens.
#lldpd_socket: /run/lldpd.socket

# Where to keep labels for Kubernetes' Node Feature Discovery, if it exists. "" turns them off.
#nfd_directory: /etc/kubernetes/node-feature-discovery/features.d

# Where to keep the Container Device Interface file. "" turns it off.
#cdi_directory: /run/cdi

# Each link of a vPod's member gets one probe in this time, or in 100 ms if that is longer. 0 turns
# background probes off.
#probe_interval_ms: 1000
