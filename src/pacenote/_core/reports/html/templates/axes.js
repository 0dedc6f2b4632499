// Scales, ticks and figures for the charts. Text only ever enters the page as text nodes.

const known = (value) => value !== null && value !== undefined;
const digits = (value, most) =>
  value.toLocaleString("en", {
    maximumSignificantDigits: Math.abs(value) >= 10 ** most ? 12 : most,
  });
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function add(parent, tag, attributes = {}, text = "") {
  const drawn = tag === "svg" || parent instanceof SVGElement;
  const node = document.createElementNS(
    `http://www.w3.org/${drawn ? "2000/svg" : "1999/xhtml"}`,
    tag,
  );
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return parent.appendChild(node);
}

function timeText(value, most) {
  if (!value) return "0";
  const units = [
    [1, "s"],
    [1e-3, "ms"],
    [1e-6, "µs"],
    [1e-9, "ns"],
  ];
  const [size, unit] = units.find(([size]) => Math.abs(value) >= size * 0.9995) ?? units[3];
  return `${digits(value / size, most)} ${unit}`;
}

function format(axis, value, most = axis.unit ? 6 : 12) {
  if (axis.unit === "elapsed" && value >= 120) {
    const rest = +(value % 60).toFixed(3);
    return `${Math.floor(value / 60)}m` + (rest ? ` ${rest}s` : "");
  }
  if (axis.unit === "seconds" || axis.unit === "elapsed") return timeText(value, most);
  return digits(value, most) + ({ rate: "/s", percent: "%" }[axis.unit] ?? "");
}

const stamp = (moment) =>
  new Date(Math.round(moment * 1000)).toISOString().slice(0, 23).replace("T", " ");

/** The time of day for a tick, or its date, as finely as ticks so many seconds apart need. */
function clockTick(moment, apart) {
  const [from, to] =
    apart >= 43200
      ? [0, 10]
      : apart >= 1800
        ? [5, 16]
        : apart >= 5
          ? [11, 19]
          : apart >= 0.5
            ? [11, 21]
            : [11, 23];
  return stamp(moment).slice(from, to);
}

/** A moment in full: in UTC, and in the reader's zone if that is another. */
function clockLines(moment) {
  const offset = -60 * new Date(moment * 1000).getTimezoneOffset();
  const zones = [[moment, "UTC"], ...(offset ? [[moment + offset, "your time"]] : [])];
  return zones.map(([at, zone]) => `${stamp(at).replace(".000", "")} ${zone}`);
}

function roundTicks(axis, low, high, room) {
  if (axis.log && high > 10 * low) {
    const ticks = [],
      decades = Math.log10(high / low);
    const multiples = decades * 3 <= room + 1 ? [1, 2, 5] : decades * 2 <= room + 1 ? [1, 3] : [1];
    for (
      let power = Math.floor(Math.log10(low));
      10 ** power <= high;
      power += Math.ceil(decades / (room + 1))
    ) {
      ticks.push(...multiples.map((multiple) => multiple * 10 ** power));
    }
    return ticks.filter((tick) => tick >= low && tick <= high);
  }
  const finest = Math.max((high - low) / room, axis.unit === "count" ? 1 : 0);
  const base = axis.unit === "elapsed" && finest > 20 ? 60 : 1;
  const power = base * 10 ** Math.floor(Math.log10(finest / base));
  const step = [1, 2, 5, 10].find((multiple) => multiple * power >= finest) * power;
  const first = Math.ceil(low / step - 1e-9);
  const count = Math.min(Math.floor(high / step + 1e-9) - first + 1, 50);
  return Array.from({ length: count }, (_, n) => Number(((first + n) * step).toPrecision(12)) + 0);
}

/** From values to pixels. Its `back` goes the other way. */
function scale(axis, low, high, from, to) {
  const turn = axis.log ? (value) => Math.log(Math.max(value, low / 2)) : (value) => value;
  const pixels = (to - from) / (turn(high) - turn(low));
  const forth = (value) => +(from + (turn(value) - turn(low)) * pixels).toFixed(1);
  forth.back = (pixel) => (axis.log ? Math.exp : Number)(turn(low) + (pixel - from) / pixels);
  return forth;
}

function extent(numbers) {
  return numbers.reduce(
    ([low, high], each) => [Math.min(low, each), Math.max(high, each)],
    [Infinity, -Infinity],
  );
}

/** The place of the least of the numbers. */
const least = (numbers) => numbers.indexOf(extent(numbers)[0]);

/** The x axis's ticks: for each its value, and its lines of text. */
function xTicks(chart, places, first, last, width) {
  if (chart.ticks) {
    const longest = extent(places.map((n) => chart.ticks[n].length))[1];
    const every = Math.ceil((places.length * Math.min(longest * 6.5 + 12, 110)) / width);
    return places.filter((_, n) => n % every === 0).map((n) => [chart.xs[n], [chart.ticks[n]]]);
  }
  const clock = known(chart.x.origin);
  const ticks = roundTicks(
    chart.x,
    first,
    last,
    Math.max(Math.floor(width / (clock ? 80 : 58)), 2),
  );
  if (!clock) return ticks.map((tick) => [tick, [format(chart.x, tick)]]);
  const nearest = (x) => least(chart.xs.map((at) => Math.abs(at - x)));
  const moment = (x) => chart.x.origin + (chart.moments?.[nearest(x)] ?? x);
  const finest = chart.group === "runs" ? 5 : 0; // runs are dated to the second
  const apart = Math.max((moment(last) - moment(first)) / (ticks.length + 1), finest);
  return ticks.map((tick) => [tick, [format(chart.x, tick), clockTick(moment(tick), apart)]]);
}
