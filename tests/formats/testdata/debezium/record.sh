#!/usr/bin/env bash
# Writes recording.jsonl.gz anew, from real Debezium on a PostgreSQL of its own, and tables.json, which is what
# PostgreSQL holds in the end. It needs Java 17, Maven and PostgreSQL's programs.
#
#   record.sh [PORT]
set -euo pipefail
cd "$(dirname "$0")"

port=${1:-15432}
PATH=$PATH:$(pg_config --bindir)
dir=$(mktemp -d)
# PostgreSQL refuses to run as root.
owner=()
if ((EUID == 0)); then
	chown nobody "$dir"
	owner=(runuser -u nobody --)
fi
server() (cd "$dir" && "${owner[@]}" "$@" --pgdata data >/dev/null)
trap 'server pg_ctl stop --mode immediate; rm -rf "$dir"' EXIT

server initdb --username postgres --auth trust --encoding UTF8 --no-locale
server pg_ctl start --log log --options "-p $port -h 127.0.0.1 -k $dir -c wal_level=logical"
mvn --batch-mode --quiet dependency:build-classpath "-Dmdep.outputFile=$dir/classpath"
java -Dfile.encoding=UTF-8 -cp "$(cat "$dir/classpath")" Recorder.java "$port"

psql --host 127.0.0.1 --port "$port" --username postgres --no-psqlrc --tuples-only --no-align >tables.json <<'SQL'
SELECT jsonb_pretty(jsonb_build_object(
    'orders', (SELECT jsonb_object_agg(id, orders) FROM orders),
    'revenue', (SELECT jsonb_object_agg(tier, jsonb_build_object('orders', n, 'total', total)) FROM (
        SELECT tier, count(*) n, sum(amount) total FROM orders JOIN customers c ON c.id = customer_id GROUP BY tier) tiers)))
SQL
