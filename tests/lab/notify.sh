# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# Stands in for systemd at the other end of sd_notify.

# Copies to the file `notified` what is sent to $NOTIFY_SOCKET.
play_systemd() {
	export NOTIFY_SOCKET=$PWD/notify WATCHDOG_USEC=4000000
	python3 -uc '
import os, socket
systemd = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
systemd.bind(os.environ["NOTIFY_SOCKET"])
while True: print(systemd.recv(4096).decode())' >notified &
	eventually test -S notify
}

notified() {
	eventually grep -qE "$1" notified
}
