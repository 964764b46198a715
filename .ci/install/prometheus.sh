# Prometheus scrapes the parts and is pulled from. promtool checks the alert rules, and loads histories.
# Debian's package is only unpacked, since installing it would start a server.
if [ ! -x "$TOOLS/prometheus/usr/bin/promtool" ]; then
  mkdir -p "$TOOLS/prometheus"
  (
    cd "$TOOLS/prometheus"
    apt-get update -qq
    apt-get download -qq -o APT::Sandbox::User=root prometheus
    dpkg --extract ./prometheus_*.deb . && rm ./prometheus_*.deb
  )
fi
export PATH="$PATH:$TOOLS/prometheus/usr/bin"
