# Source this file. It starts a throw-away PostgreSQL server on loopback, exports its URL as
# AXLEBOX_TEST_POSTGRES_URL, and sets the shell's EXIT trap to stop and delete it.

postgres_programs() {
    ls -d /usr/lib/postgresql/*/bin/initdb 2>/dev/null | sort -V | tail -n 1 | sed 's,/initdb$,,' || true
}

# PostgreSQL refuses to run as root.
postgres_run() {
    if [ "$(id -u)" -eq 0 ]; then
        (cd "$postgres_folder" && runuser -u postgres -- "$@")
    else
        "$@"
    fi
}

postgres_stop() {
    postgres_run "$postgres_bin/pg_ctl" --pgdata "$postgres_folder/data" --mode immediate --silent stop || true
    rm -rf "$postgres_folder"
}

if [ -z "$(postgres_programs)" ]; then
    postgres_sudo=$([ "$(id -u)" -eq 0 ] || echo sudo)
    $postgres_sudo apt-get update -qq
    $postgres_sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends postgresql
fi

postgres_bin=$(postgres_programs)
postgres_folder=$(mktemp -d /tmp/axlebox-postgres.XXXXXX)
postgres_password=$(python3 -c 'import secrets; print(secrets.token_hex(16))')
postgres_port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
trap postgres_stop EXIT

echo "$postgres_password" >"$postgres_folder/password"
if [ "$(id -u)" -eq 0 ]; then
    chown -R postgres "$postgres_folder"
fi
postgres_run "$postgres_bin/initdb" --pgdata "$postgres_folder/data" --username axlebox --auth scram-sha-256 \
    --pwfile "$postgres_folder/password" --encoding UTF8 --locale C.UTF-8 --no-sync >/dev/null
postgres_run "$postgres_bin/pg_ctl" --pgdata "$postgres_folder/data" --log "$postgres_folder/log" --wait --silent \
    --options "-h 127.0.0.1 -p $postgres_port -k $postgres_folder -c fsync=off" start

export AXLEBOX_TEST_POSTGRES_URL="postgresql://axlebox:$postgres_password@127.0.0.1:$postgres_port/postgres"
