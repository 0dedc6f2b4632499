// Draws the charts that charts.py describes.

const HEIGHT = 178,
  TOP = 18,
  BOTTOM = HEIGHT - 5,
  COLOURS = 24;

/** The chart in a box. One without xs shares all along its x axis with the first beside it. */
function chartOf(box) {
  if (box.chart) return box.chart;
  const own = JSON.parse(box.firstChild.textContent);
  const { xs, edges, names, moments, marks, breaks } = own.xs.length
    ? own
    : chartOf(box.closest(".grid").querySelector(".chart"));
  own.series.forEach((series, place) => (series.colour ??= `c${place % COLOURS}`));
  return (box.chart = { ...own, xs, edges, names, moments, marks, breaks });
}

/** Gives each series the bottom and the top of what it covers. */
function stack(chart, shown) {
  const measured = chart.xs.map((_, n) => shown.some((series) => known(series.y[n])));
  let floor = measured.map((found) => (found ? 0 : null)),
    below = floor;
  return shown.map((series) => {
    let bottom = series.low,
      top = series.y;
    if (series.kind === "bars" || series.kind === "area") {
      bottom = below = floor;
      top = floor = floor.map((value, n) => (measured[n] ? value + (series.y[n] ?? 0) : null));
    } else if (series.kind === "band") {
      [bottom, top] = [bottom, top].map((side) =>
        side.map((value, n) => (known(value) ? value + below[n] : null)),
      );
    }
    return { ...series, bottom, top };
  });
}

/** The places of a series, in runs that have no gap. */
function unbroken(series, chart) {
  const runs = [[]],
    absent = new Set(series.absent),
    breaks = new Set(chart.breaks);
  series.top.forEach((value, n) => {
    if (breaks.has(n) || !(known(value) || absent.has(n))) runs.push([]);
    if (known(value)) runs.at(-1).push(n);
  });
  return runs.filter((run) => run.length);
}

function shapes(series, chart, x, y) {
  if (series.kind === "bars") {
    const gap = x(chart.edges[1]) - x(chart.edges[0]) > 5 ? 1 : 0;
    // A failure is never too thin to see: one in a million still shows.
    const thinnest = series.colour === "bad" || chart.y.unit === "count" ? 1.5 : 0;
    const bar = (n) => {
      const left = x(chart.edges[n]);
      const right = Math.max(x(chart.edges[n + 1]) - gap, left + 1);
      const bottom = y(series.bottom[n]);
      const top = Math.min(y(series.top[n]), bottom - thinnest);
      return `M${left},${bottom}H${right}V${top}H${left}z`;
    };
    return [["bars", series.y.map((value, n) => (value ? bar(n) : "")).join("")]];
  }
  const runs = unbroken(series, chart),
    along = (run, side) => run.map((n) => `${x(chart.xs[n])},${y(side[n])}`);
  const dots = (places) =>
    along(places, series.top)
      .map((point) => `M${point}h0`)
      .join("");
  if (series.kind === "dots")
    return [[runs.flat().length > 40 ? "dots" : "dots few", dots(runs.flat())]];
  const outline = (run) =>
    `M${[...along(run, series.top), ...(series.bottom ? along(run, series.bottom).reverse() : [])].join("L")}`;
  const apart =
    (series.kind === "points" && x(chart.xs[1] ?? Infinity) - x(chart.xs[0]) > 6) ||
    (!chart.edges && series.kind === "points");
  return [
    [series.kind, runs.map(outline).join("")],
    ["dots", dots(runs.filter((run) => apart || run.length === 1).flat())],
  ];
}

/** Returns the marks whose label found no room. */
function drawMarks(svg, marks, x, left, right) {
  const labelled = new Set();
  let free = 0;
  for (const mark of [...marks].sort((a, b) => a.x - b.x)) {
    const at = Math.max(x(mark.x), left),
      colour = mark.colour ?? "dim";
    if (known(mark.to)) {
      const width = Math.max(Math.min(x(mark.to), right) - at, 2);
      add(svg, "rect", { class: `zone ${colour}`, x: at, y: TOP, width, height: BOTTOM - TOP });
    } else add(svg, "path", { class: `mark ${colour}`, d: `M${at},${TOP - 2}V${BOTTOM}` });
    if (labelled.has(mark.label)) continue;
    const label = add(svg, "text", { class: `label ${colour}`, y: TOP - 6 }, mark.label),
      width = label.getComputedTextLength();
    const start = Math.min(known(mark.to) ? at : Math.max(at - width / 2, 0), right - width);
    if (start < free || width > (right - left) / 2) {
      label.remove();
      continue;
    }
    label.setAttribute("x", start);
    labelled.add(mark.label);
    free = start + width + 6;
  }
  return [
    ...new Map(
      marks.filter((mark) => !labelled.has(mark.label)).map((mark) => [mark.label, mark]),
    ).values(),
  ];
}

/** The ticks are HTML, so that long ones wrap. */
function drawTicks(plot, svg, ticks, x, width) {
  const row = add(plot, "div", { class: "ticks", "aria-hidden": true });
  const room = Math.min(
    extent(ticks.slice(1).map(([tick], n) => x(tick) - x(ticks[n][0])))[0],
    width / 2,
  );
  let taken = -Infinity;
  for (const [tick, lines] of ticks) {
    add(svg, "path", { class: "rule", d: `M${x(tick)},${BOTTOM}v4` });
    const label = add(
      row,
      "span",
      { style: `max-width:${Math.max(room - 6, 80)}px` },
      lines.join("\n"),
    );
    // A label that is moved in from the edge may reach its neighbour.
    const wide = label.offsetWidth,
      left = clamp(x(tick) - wide / 2, 0, width - wide);
    if (left < taken + 2) {
      label.remove();
    } else {
      label.style.marginLeft = `${(100 * left) / width}%`;
      taken = left + wide;
    }
  }
}

function draw(box) {
  const whole = chartOf(box),
    width = box.clientWidth;
  if (!box.plot) furnish(box);
  const { chart, first, last } = inView(whole, box.zoom);
  const inside = (from, to = from) => to >= first && from <= last;
  const sliced = chart.edges?.length === chart.xs.length + 1;
  const places = [...chart.xs.keys()].filter((n) =>
    sliced ? chart.edges[n + 1] > first && chart.edges[n] < last : inside(chart.xs[n]),
  );
  const all = stack(
    chart,
    chart.series.filter((series) => (box.alone ?? series.name) === series.name),
  );
  const heights = (among) =>
    all
      .flatMap((series) => among.flatMap((n) => [series.top[n], series.low?.[n]]))
      .filter((value) => known(value) && (value > 0 || !chart.y.log));
  const ys = [places, [...chart.xs.keys()]].map(heights).find((found) => found.length) ?? [];
  box.plot.replaceChildren();
  box.view = null;
  box.querySelector(".out").hidden = !box.zoom;
  if (!ys.length) return add(box.plot, "p", { class: "dim" }, "No data.");

  let [low, high] = extent(ys);
  [low, high] = chart.y.log
    ? [low / 1.3, high * 1.3]
    : [Math.min(low, 0), Math.max(high, 0) * 1.06 || +(low >= 0)];
  const yTicks = roundTicks(chart.y, low, high, 6).map((tick) => [tick, format(chart.y, tick)]);
  const left = Math.max(50, ...yTicks.map(([, text]) => text.length * 6.5 + 10)),
    right = width - 8;
  const marks = (chart.marks ?? []).filter((mark) => inside(mark.x, mark.to));
  // Named ticks stand in the middle of their share of the axis, so that the outer ones have room.
  const margin = chart.ticks ? Math.min((right - left) / places.length / 2, 200) : 0;
  const x = scale(chart.x, first, last, left + margin, right - margin),
    y = scale(chart.y, low, high, BOTTOM, TOP);

  if (chart.y.label) add(box.plot, "div", { class: "axis" }, chart.y.label);
  const svg = add(box.plot, "svg", { viewBox: `0 0 ${width} ${HEIGHT}`, "aria-hidden": true });
  for (const [tick, text] of yTicks) {
    add(svg, "path", { class: "rule", d: `M${left},${y(tick)}H${right}` });
    add(svg, "text", { x: left - 8, y: y(tick) + 4, "text-anchor": "end" }, text);
  }
  add(svg, "path", { class: "rule", d: `M${left},${BOTTOM}H${right}` });
  drawTicks(box.plot, svg, xTicks(chart, places, first, last, right - left), x, width);
  if (chart.x.label) add(box.plot, "div", { class: "axis middle" }, chart.x.label);
  const across = right - left + 8;
  const inner = add(svg, "svg", {
    x: left - 4,
    y: TOP - 4,
    width: across,
    height: HEIGHT - TOP + 4,
    viewBox: `${left - 4} ${TOP - 4} ${across} ${HEIGHT - TOP + 4}`,
  });
  for (const series of [...all].sort((a, b) => (b.colour === "faint") - (a.colour === "faint"))) {
    for (const [kind, d] of shapes(series, chart, x, y))
      if (d) add(inner, "path", { class: `${kind} ${series.colour}`, d });
  }
  const notes = box.querySelector(".notes");
  notes.replaceChildren();
  for (const mark of drawMarks(svg, marks, x, left, right)) {
    const name = chart.group ? mark.label : `${mark.label}, at ${format(chart.x, mark.x, 3)}`;
    addKey(add(notes, "span"), {
      name,
      kind: known(mark.to) ? "band" : "mark",
      colour: mark.colour ?? "dim",
    });
  }
  if (chart.x.log || chart.y.log) add(notes, "span", {}, "log scale");
  const cursor = add(svg, "path", { class: "cursor dim" }),
    chosen = add(svg, "path", { class: "zone c0" });
  box.view = {
    chart,
    all,
    places,
    sliced,
    marks,
    first,
    last,
    left,
    right,
    x,
    y,
    svg,
    cursor,
    chosen,
  };
}

function addKey(entry, { name, kind, colour }) {
  add(entry, "i", { class: `key ${kind} ${colour}` });
  entry.append(name);
}

/** Adds the parts that outlast each drawing, so that they keep the focus. */
function furnish(box) {
  box.plot = add(box, "div", { class: "plot" });
  const legend = add(box, "div", { class: "legend" });
  const listed = box.chart.series.filter((series) => series.kind !== "band");
  for (const series of listed) {
    const entry =
      listed.length > 1
        ? add(legend, "button", { "aria-pressed": false, title: "Show this alone, or all again" })
        : add(legend, "span");
    addKey(entry, series);
    if (listed.length > 1)
      entry.onclick = () => {
        box.alone = box.alone === series.name ? null : series.name;
        for (const each of legend.querySelectorAll("[aria-pressed]"))
          each.ariaPressed = each === entry && known(box.alone);
        redraw(box);
      };
  }
  add(legend, "span", { class: "notes" });
  const out = add(legend, "button", { class: "out" }, "Zoom out");
  out.onclick = () => {
    zoom(box, null);
    box.focus({ preventScroll: true });
    hide(box);
  };
  // For a second after a quick swipe, Chromium makes no click of a tap.
  out.onpointerup = (event) => event.pointerType === "touch" && out.click();
  box.readout = add(box, "div", { class: "readout", role: "status", hidden: "" });
  listen(box);
}

// A chart is drawn when it is first given a width, so closed sections cost nothing.
function refresh(box) {
  if (box.closest("details:not([open])") || !box.clientWidth || box.drawnAt === box.clientWidth)
    return;
  box.drawnAt = box.clientWidth;
  draw(box);
  hide(box);
}

function redraw(box) {
  box.drawnAt = null;
  refresh(box);
}
