#!/bin/sh
# Makes the tree's CA and certificates under the given folder, unless they are there.
set -eu
cd "$1"
export AOS2_PKI_DIR=ca

# hand_out NAME FOLDER UID
hand_out() {
  cp ca/ca.crt "$2/ca.crt"
  cp "ca/$1.crt" "$2/tls.crt"
  cp "ca/$1.key" "$2/tls.key"
  chown -R "$3" "$2"
}

[ -e ca/ca.crt ] || aos2 pki ca
for pair in RZD:rzd RZD.MSK:msk RZD.SPB:spb; do
  node=${pair%:*} host=${pair#*:}
  [ -e "ca/$node.crt" ] || aos2 pki node "$node" --host "$host,localhost,127.0.0.1"
  hand_out "$node" "$host" 10001
done
[ -e ca/prometheus.crt ] || aos2 pki admin prometheus
hand_out prometheus prometheus 65534
