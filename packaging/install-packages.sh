#!/bin/sh
# Installs Debian packages, as root, without starting the servers among them now or at boot.
# The tests start their own. Servers that were installed before are left as they are.
set -eu

policy=/usr/sbin/policy-rc.d
if [ ! -e "$policy" ]; then
    trap 'rm -f "$policy"' EXIT
    trap 'exit 1' HUP INT TERM
    printf '#!/bin/sh\nexit 101\n' >"$policy"
    chmod 755 "$policy"
fi

before=$(ls /etc/init.d 2>/dev/null || true)
export DEBIAN_FRONTEND=noninteractive
apt-get update -qq >&2
apt-get install -qq -y --no-install-recommends "$@" >&2 </dev/null

for script in /etc/init.d/mariadb /etc/init.d/nginx /etc/init.d/php*-fpm \
    /etc/init.d/redis-server /etc/init.d/memcached /etc/init.d/ssh; do
    service=${script##*/}
    if [ -e "$script" ] && ! printf '%s\n' "$before" | grep -qxF "$service"; then
        update-rc.d "$service" disable
    fi
done
