"use strict";
// Draws the charts that charts.py describes. Text only ever enters the page as text nodes.

const HEIGHT = 196, TOP = 18;
const known = (value) => value !== null && value !== undefined;
const digits = (value, most) =>
  value.toLocaleString("en", { maximumSignificantDigits: Math.abs(value) >= 10 ** most ? 12 : most });

function timeText(value, most) {
  if (!value) return "0";
  const units = [[1, "s"], [1e-3, "ms"], [1e-6, "µs"], [1e-9, "ns"]];
  const [size, unit] = units.find(([size]) => Math.abs(value) >= size * 0.9995) ?? units[3];
  return `${digits(value / size, most)} ${unit}`;
}

function format(axis, value, most = 4) {
  if (axis.unit === "elapsed" && value >= 120 && Number.isInteger(value)) {
    return `${Math.floor(value / 60)}m` + (value % 60 ? ` ${value % 60}s` : "");
  }
  if (axis.unit === "seconds" || axis.unit === "elapsed") return timeText(value, most);
  return digits(value, most) + ({ rate: "/s", percent: "%" }[axis.unit] ?? "");
}

function add(parent, tag, attributes = {}, text = "") {
  const drawn = tag === "svg" || parent instanceof SVGElement;
  const node = document.createElementNS(`http://www.w3.org/${drawn ? "2000/svg" : "1999/xhtml"}`, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return parent.appendChild(node);
}

function roundTicks(axis, low, high, room) {
  if (axis.log) {
    const ticks = [], decades = Math.log10(high / low);
    const multiples = decades * 3 <= room + 1 ? [1, 2, 5] : decades * 2 <= room + 1 ? [1, 3] : [1];
    for (let power = Math.floor(Math.log10(low)); 10 ** power <= high; power += Math.ceil(decades / (room + 1))) {
      ticks.push(...multiples.map((multiple) => multiple * 10 ** power));
    }
    return ticks.filter((tick) => tick >= low && tick <= high);
  }
  const least = Math.max((high - low) / room, axis.unit === "count" ? 1 : 0);
  const base = axis.unit === "elapsed" && least > 20 ? 60 : 1;
  const power = base * 10 ** Math.floor(Math.log10(least / base));
  const step = [1, 2, 5, 10].find((multiple) => multiple * power >= least) * power;
  const first = Math.ceil(low / step - 1e-9);
  const count = Math.min(Math.floor(high / step + 1e-9) - first + 1, 50);
  return Array.from({ length: count }, (_, n) => Number(((first + n) * step).toPrecision(12)) + 0);
}

function scale(axis, low, high, from, to) {
  const turn = axis.log ? (value) => Math.log(Math.max(value, low)) : (value) => value;
  return (value) => +(from + ((turn(value) - turn(low)) / (turn(high) - turn(low))) * (to - from)).toFixed(1);
}

function extent(numbers) {
  return numbers.reduce(([low, high], each) => [Math.min(low, each), Math.max(high, each)], [Infinity, -Infinity]);
}

/** Gives each series its colour, and the bottom and top of what it covers. */
function stack(chart) {
  let floor = chart.xs.map(() => 0), below = floor;
  return chart.series.map((series, place) => {
    let bottom = series.low, top = series.y;
    if (series.kind === "bars" || series.kind === "area") {
      bottom = below = floor;
      top = floor = floor.map((value, n) => value + (series.y[n] ?? 0));
    } else if (series.kind === "band") {
      [bottom, top] = [bottom, top].map((side) => side.map((value, n) => (known(value) ? value + below[n] : null)));
    }
    return { ...series, bottom, top, colour: series.colour ?? `c${place % 8}` };
  });
}

function shapes(series, chart, x, y) {
  const along = (side) => chart.xs.flatMap((at, n) => (known(side[n]) ? [`${x(at)},${y(side[n])}`] : []));
  const top = along(series.top);
  const dots = [top.length > 40 ? "dots" : "dots few", top.map((point) => `M${point}h0`).join("")];
  if (!top.length) return [];
  if (series.kind === "bars") {
    const gap = (x(chart.edges[1]) - x(chart.edges[0])) > 5 ? 1 : 0;
    // A bar is never too thin to see: one failure in a million still shows.
    const bar = (n) => `M${x(chart.edges[n])},${y(series.bottom[n])}H${x(chart.edges[n + 1]) - gap}` +
      `V${Math.min(y(series.top[n]), y(series.bottom[n]) - (series.colour.includes("faint") ? 0 : 1.5))}H${x(chart.edges[n])}z`;
    return [["bars", series.y.map((value, n) => (value ? bar(n) : "")).join("")]];
  }
  if (series.kind === "dots" || top.length === 1) return [dots];
  const line = [series.kind, `M${[...top, ...(series.bottom ? along(series.bottom).reverse() : [])].join("L")}`];
  return series.kind === "points" ? [line, ["dots", dots[1]]] : [line];
}

function drawMarks(svg, marks, x, right, bottom) {
  let free = -Infinity, last = "";
  for (const mark of [...marks].sort((a, b) => a.x - b.x)) {
    const at = x(mark.x), colour = mark.colour ?? "dim";
    if (known(mark.to)) add(svg, "rect", { class: "zone", x: at, y: TOP, width: Math.max(x(mark.to) - at, 0), height: bottom - TOP });
    else add(svg, "path", { class: `mark ${colour}`, d: `M${at},${TOP - 2}V${bottom}` });
    const text = mark.label.length > 30 ? `${mark.label.slice(0, 29)}…` : mark.label, width = text.length * 6.3;
    const left = Math.min(known(mark.to) ? at : at - width / 2, right - width);
    if (left < free || text === last) continue;
    add(svg, "text", { class: `label ${colour}`, x: Math.max(left, 0), y: TOP - 6 }, text);
    [free, last] = [left + width + 4, text];
  }
}

function draw(box) {
  const chart = (box.chart ??= JSON.parse(box.firstChild.textContent));
  const width = box.clientWidth, all = stack(chart);
  box.replaceChildren(box.firstChild);
  const ys = all.flatMap((series) => [...series.top, ...(series.low ?? [])]).filter((value) => known(value) && (value > 0 || !chart.y.log));
  if (!ys.length) return add(box, "p", { class: "dim" }, "No data.");

  let [low, high] = extent(ys), [first, last] = extent(chart.edges ?? chart.xs);
  [low, high] = chart.y.log ? [low / 1.3, high * 1.3] : [Math.min(low, 0), Math.max(high, 0) * 1.06 || +(low >= 0)];
  if (first === last) [first, last] = [first - 1, last + 1];
  const yTicks = roundTicks(chart.y, low, high, 6).map((tick) => [tick, format(chart.y, tick)]);
  const left = Math.max(50, ...yTicks.map(([, text]) => text.length * 6.5 + 10)), right = width - 8;
  const bottom = HEIGHT - (chart.x.label ? 34 : 22);
  const x = scale(chart.x, first, last, left, right), y = scale(chart.y, low, high, bottom, TOP);

  const svg = add(box, "svg", { viewBox: `0 0 ${width} ${HEIGHT}`, "aria-hidden": true });
  for (const [tick, text] of yTicks) {
    add(svg, "path", { class: "rule", d: `M${left},${y(tick)}H${right}` });
    add(svg, "text", { x: left - 8, y: y(tick) + 4, "text-anchor": "end" }, text);
  }
  add(svg, "path", { class: "rule", d: `M${left},${bottom}H${right}` });
  const room = Math.max(Math.floor((right - left) / 58), 2);
  const xTicks = chart.ticks
    ? chart.xs.map((at, n) => [at, chart.ticks[n].slice(0, 12)]).filter((_, n) => n % Math.ceil(chart.xs.length / room) === 0)
    : roundTicks(chart.x, first, last, room).map((tick) => [tick, format(chart.x, tick, 6)]);
  for (const [tick, text] of xTicks) {
    add(svg, "path", { class: "rule", d: `M${x(tick)},${bottom}v4` });
    add(svg, "text", { x: Math.min(x(tick), width - text.length * 3.2), y: bottom + 16, "text-anchor": "middle" }, text);
  }
  if (chart.x.label) add(svg, "text", { x: (left + right) / 2, y: HEIGHT - 4, "text-anchor": "middle" }, chart.x.label);
  if (chart.y.label) add(svg, "text", { x: left, y: TOP - 6 }, chart.y.label);
  const faintFirst = [...all].sort((a, b) => (b.colour === "faint") - (a.colour === "faint"));
  for (const series of faintFirst) {
    for (const [kind, d] of shapes(series, chart, x, y)) add(svg, "path", { class: `${kind} ${series.colour}`, d });
  }
  drawMarks(svg, chart.marks ?? [], x, right, bottom);

  const legend = add(box, "div", { class: "legend", style: `margin-left:${left}px` });
  for (const series of all.filter((each) => each.kind !== "band")) addKey(legend, series);
  if (chart.x.log || chart.y.log) add(legend, "span", {}, "log scale");
  follow(box, chart, all, x, y, add(svg, "path", { class: "cursor dim" }), bottom);
}

function addKey(parent, series) {
  const entry = add(parent, "span");
  add(entry, "i", { class: `key ${series.kind} ${series.colour}` });
  entry.append(series.name + (series.kind === "band" ? ", range" : ""));
}

/** Shows the values under the pointer, or at the place that the arrow keys have reached. */
function follow(box, chart, all, x, y, cursor, bottom) {
  const readout = add(box, "div", { class: "readout", role: "status", hidden: "" });
  const sliced = chart.edges?.length === chart.xs.length + 1 && !chart.names;
  const scattered = all.every((series) => series.kind === "dots");
  let place = 0;

  function show(wanted) {
    place = Math.min(Math.max(wanted, 0), chart.xs.length - 1);
    const at = x(chart.xs[place]);
    const [from, to] = sliced ? chart.edges.slice(place, place + 2) : [];
    const where = sliced ? `${format(chart.x, from)} to ${format(chart.x, to)}` : format(chart.x, chart.xs[place]);
    const name = chart.names?.[place] ?? chart.ticks?.[place];
    readout.replaceChildren();
    add(readout, "div", { class: "dim" }, name && chart.x.unit && chart.x.unit !== "count" ? `${name}, at ${where}` : name ?? where);
    for (const series of all.filter((each) => known(each.y[place])).slice(0, 16)) {
      const row = add(readout, "div");
      addKey(row, series);
      const sides = series.kind === "band" ? [series.low, series.y] : [series.y];
      add(row, "b", {}, sides.map((side) => format(chart.y, side[place])).join(" to "));
    }
    const near = (mark) => (known(mark.to) ? at >= x(mark.x) && at <= x(mark.to) : Math.abs(x(mark.x) - at) < 5 || (mark.x >= from && mark.x <= to));
    for (const label of new Set((chart.marks ?? []).filter(near).map((mark) => mark.label))) add(readout, "div", { class: "dim" }, label);
    readout.hidden = false;
    const beside = at > box.clientWidth / 2 ? at - 10 - readout.offsetWidth : at + 10;
    readout.style.left = `${Math.max(Math.min(beside, box.clientWidth - readout.offsetWidth), 0)}px`;
    cursor.setAttribute("d", `M${at},${TOP}V${bottom}`);
  }

  box.tabIndex = 0;
  box.setAttribute("role", "group");
  box.setAttribute("aria-label", `${chart.title}. The arrow keys read its values.`);
  box.onpointermove = box.onpointerdown = (event) => {
    const corner = box.getBoundingClientRect();
    const height = (n) => y(all.map((series) => series.y[n]).find(known) ?? 0);
    const away = chart.xs.map((at, n) =>
      Math.hypot(x(at) - (event.clientX - corner.left), scattered ? height(n) - (event.clientY - corner.top) : 0));
    show(away.indexOf(Math.min(...away)));
  };
  box.onfocus = () => show(place);
  box.onpointerleave = box.onblur = () => {
    readout.hidden = true;
    cursor.removeAttribute("d");
  };
  box.onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1, PageUp: -10, PageDown: 10, Home: -Infinity, End: Infinity }[event.key];
    if (event.key === "Escape") box.onblur();
    if (!step) return;
    event.preventDefault();
    show(place + step);
  };
}

// A chart is drawn when it is first given a width, so closed sections cost nothing.
function refresh(box) {
  if (box.closest("details:not([open])") || !box.clientWidth || box.drawnAt === box.clientWidth) return;
  box.drawnAt = box.clientWidth;
  draw(box);
}
const refreshWithin = (node) => node.querySelectorAll(".chart").forEach(refresh);
new ResizeObserver(() => requestAnimationFrame(() => refreshWithin(document))).observe(document.body);
document.addEventListener("toggle", ({ target }) => {
  if (target.matches(".embedded")) target.append(target.querySelector("template").content);
  refreshWithin(target);
}, true);

function openSection(hash) {
  const section = document.getElementById(hash.slice(1));
  if (section) section.open = true;
}
document.addEventListener("click", (event) => openSection(event.target.closest("nav a")?.hash ?? ""));
addEventListener("hashchange", () => openSection(location.hash));
addEventListener("beforeprint", () => {
  for (const section of document.querySelectorAll(".workload")) section.open = true;
  refreshWithin(document);
});
openSection(location.hash);
refreshWithin(document);

document.getElementById("filter")?.addEventListener("input", (event) => {
  const words = event.target.value.toLowerCase().split(/\s+/), matches = new Map();
  for (const row of document.querySelectorAll("[data-row]")) {
    const text = (row.querySelector("summary") ?? row).textContent.toLowerCase();
    if (!matches.has(row.dataset.row)) matches.set(row.dataset.row, words.every((word) => text.includes(word)));
    row.hidden = !matches.get(row.dataset.row);
  }
});
