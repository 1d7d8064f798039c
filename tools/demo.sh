#!/usr/bin/env bash
# Usage: demo.sh PODIUM FOLDER CURL. Makes the sample shop in FOLDER, replacing it, and shows it at work.
set -euo pipefail
binary=$1
folder=$2
curl=$3

heading() { printf '\n── %s\n\n' "$1"; }
podium() {
  local words=("$@")
  [[ $1 == sql ]] && words=(sql "\"$2\"")
  printf '$ podium %s\n' "${words[*]}"
  "$binary" "$@"
  echo
}

rm -rf "$folder"
"$binary" init "$folder" --template shop --events 200000 2>/dev/null
cd "$folder"

heading "200,000 clickstream events, some resent, late or broken, go from raw files to gold"
podium run
podium sql "SELECT day, sum(revenue) AS revenue FROM gold.daily_revenue GROUP BY day ORDER BY day DESC LIMIT 5"

heading "A visitor buys something without logging in"
now=$(date -u +%FT%TZ)
purchase='{"type":"track","messageId":"demo-1","timestamp":"'$(date -u -d '2 days ago' +%FT%TZ)'","event":"purchase","anonymousId":"demo-phone","properties":{"item_id":"kettle","amount":30}}'
echo "$purchase" >landing/events/demo-1.jsonl
"$binary" run 2>/dev/null
podium sql "SELECT event_id, event_type, person_id FROM silver.events WHERE anonymous_id = 'demo-phone'"

heading "Two days later the purchase is sent again, and the visitor logs in: only what changed is redone"
login='{"type":"identify","messageId":"demo-2","timestamp":"'$now'","anonymousId":"demo-phone","userId":"demo-user"}'
printf '%s\n' "$purchase" "$login" >landing/events/demo-2.jsonl
podium run
podium trace silver.events demo-1

heading "The first run also trained a recommender. On the last days, which it has not seen, it beats popularity"
podium evaluate home

heading "A new visitor gets what is trending, looks at a book, and at once gets a list of their own"
coproc SERVER { exec "$binary" serve --port 0 2>/dev/null; }
server=$SERVER_PID
trap 'kill "$server" 2>/dev/null || true' EXIT
read -r url <&"${SERVER[0]}"
post() {
  printf "$ curl %s -H \"Authorization: Bearer \$(podium token)\" -d '%s'\n" "$url$1" "$2"
  echo "Authorization: Bearer $("$binary" token)" |
    "$curl" --silent --show-error --fail --noproxy '*' "$url$1" --header @- --data "$2"
  printf '\n\n'
}
"$curl" --silent --fail --noproxy '*' --retry 120 --retry-delay 1 --output /dev/null "$url/readyz"
book=$("$binary" sql --format csv "SELECT item_id FROM gold.item_features_realtime
  WHERE category = 'books' ORDER BY views_7d DESC, item_id LIMIT 1 OFFSET 20" | tail -n 1)
ask='{"anonymous_id":"demo-laptop","k":3}'
post /v1/rank/home "$ask"
post /v1/track '{"writeKey":"dev","event":"view","anonymousId":"demo-laptop","properties":{"item_id":"'"$book"'"}}'
sleep 0.1
post /v1/rank/home "$ask"
kill "$server"
wait "$server"
"$binary" run 2>/dev/null

heading "Every bronze row is accounted for, and every table equals a rebuild"
podium verify

echo "The project is in $folder, and its tables are Iceberg. Try: $binary -C $folder tables"
echo "To watch a live shop in the browser: $binary serve --demo"
