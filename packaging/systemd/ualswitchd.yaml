# The UALink switch agent. After an edit: ualswitchd --check-config && systemctl restart ualswitchd

# Must be the manager's.
domain: rack1

# This switch's position: its tray, and its slot in the tray, both from 0.
tray: 0
slot: 0

# The fabric's interfaces, as names or patterns such as [swp*]. The agent takes them over, and they
# forward nothing until the manager says so: never list the management interface.
ports: [ualport*]

# The bridge that it makes for them. It takes over a bridge that already has this name. Without
# this key it makes br0, and leaves alone a br0 that it did not make.
bridge: ualbr0

# Where it serves gNMI. For a manager to reach it, give this switch's address on the management
# network, such as 192.0.2.7:9339, and set tls. Without this key it is 127.0.0.1:9339.
listen: unix:/run/ualswitchd/gnmi.sock

# The directory with ca.crt, tls.crt, tls.key and ca.crl. The user ualswitchd must be able to read
# them. See ualctl pki issue switch.
#tls: /etc/ualink/ualswitchd

# In place of tls: uses TCP in plain text, and authenticates nobody.
#insecure: false

# The switch's name in the fabric. The default is the host name.
#name: tray0-sw0

# The scale-up protocol: ualoe or ualink. Must be the manager's.
#profile: ualoe

# Serve the bridge as it is, change nothing, and refuse every Set.
#observe_only: false

# How many chunks its reduction engine works on at once, for all vPods. 0 turns the engine off.
#reduce_slots: 256

# A port marks frames with ECN while its queue is longer than this, from 32 to 992. With 0 it
# neither marks nor signals its queue.
#mark_above_kib: 128

# Where lldpd listens.
#lldpd_socket: /run/lldpd.socket

# For what must outlive the agent, but not the machine. The unit lets it write nowhere else.
#runtime_dir: /run/ualswitchd

# Keeps the newest list of revoked certificates, across reboots.
#state_dir: /var/lib/ualswitchd
