# Run in a server by VMTasks.dd_load_test. It needs only a POSIX shell, /proc, awk, dd, df and gzip.
# It arrives on standard input, so nothing that it starts may read from there.

set -e
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

now() { awk '{print $1}' /proc/uptime; }

seconds() {
    start=$(now)
    "$@" </dev/null >"$work/log" 2>&1 || { cat "$work/log" >&2; exit 1; }
    awk -v start="$start" '{printf "%.2f", $1 - start}' /proc/uptime
}

ticks() { awk '$1 == "cpu" {for (i = 2; i <= 9; i++) all += $i; printf "%.0f %.0f", all, $5 + $6}' /proc/stat; }

cpu_percent() {
    before=$(ticks)
    sleep 0.2 2>/dev/null || sleep 1
    echo "$before $(ticks)" | awk '{printf "%.1f", ($3 > $1 ? 100 - 100 * ($4 - $2) / ($3 - $1) : 0)}'
}

memory_percent() {
    awk '$1 == "MemTotal:" {all = $2} $1 ~ /^(MemFree|Buffers|Cached):$/ {free += $2}
        END {printf "%.1f", 100 - 100 * free / all}' /proc/meminfo
}

disk_percent() { df -P / | awk 'NR == 2 {print $5 + 0}'; }

write=$(seconds dd if=/dev/zero of="$work/file" bs=1048576 count=50)
read=$(seconds dd if="$work/file" of=/dev/null bs=1048576)
gzip=$(seconds gzip "$work/file")
rm "$work/file.gz"

cpu= memory= disk= count=0
while [ $count -lt 20 ]; do
    while [ -d "$work" ]; do
        dd if=/dev/urandom bs=1048576 count=5 | gzip
    done </dev/null >/dev/null 2>&1 &
    count=$((count + 1))
    cpu="$cpu,[$count,$(cpu_percent)]"
    memory="$memory,[$count,$(memory_percent)]"
    disk="$disk,[$count,$(disk_percent)]"
done
rm -r "$work"
wait

times="[[\"write_50M\",$write],[\"read_50M\",$read],[\"gzip_50M\",$gzip]]"
cat <<END
{"additive": [
  {"title": "Write, read and gzip file", "description": "Seconds for a file of 50 MiB",
   "chart_plugin": "StackedArea", "data": $times},
  {"title": "Statistics for write/read/gzip", "chart_plugin": "StatsTable", "data": $times}],
 "complete": [
  {"title": "Generate load by spawning processes", "chart_plugin": "Lines",
   "description": "Each process compresses 5 MiB of random data again and again",
   "axis_label": "Number of processes", "label": "Usage, %",
   "data": [["CPU", [${cpu#,}]], ["Memory", [${memory#,}]], ["Disk", [${disk#,}]]]}]}
END
