// Reading a chart's values and zooming it, by mouse, touch and keys.

const DRAG = 10,
  DEEPEST = 2000,
  ROWS = 25;

/** Whether the xs only count iterations, while the chart's group goes by the time. */
const counted = (chart) => chart.group === "time" && chart.moments;

/** The chart as a zoom has it, and the ends of its x axis. */
function inView(chart, range) {
  let [first, last] = extent(chart.edges ?? chart.xs);
  if (first === last) [first, last] = [first - 1, last + 1];
  if (!range) return { chart, first, last };
  if (counted(chart)) {
    const before = chart.moments.filter((at) => at < range[0]).length,
      until = chart.moments.filter((at) => at <= range[1]).length;
    // With no iteration in the range, the axis ends between two, and shows neither.
    if (before === until) return { chart: { ...chart, xs: [], series: [] }, first, last };
    return { chart, first: before + 0.5, last: until + 0.5 };
  }
  const close = chart.detail && range[1] - range[0] < (last - first) / 3;
  return { chart: close ? { ...chart, ...chart.detail } : chart, first: range[0], last: range[1] };
}

/** Shows that stretch of the x axis, or without one the whole, in all charts of the box's group. */
function zoom(box, range) {
  const chart = chartOf(box),
    whole = inView(chart);
  if (range) {
    const span = range[1] - range[0],
      from = clamp(range[0], whole.first, whole.last - span);
    if (
      span < (chart.x.unit === "count" ? 1 : 0) ||
      (!chart.x.log && span < (whole.last - whole.first) / DEEPEST && chart.x.unit !== "count")
    )
      return;
    range = span < whole.last - whole.first ? [from, from + span] : null;
  }
  if (range && counted(chart)) {
    const [from, to] = extent(
      chart.moments.filter((_, n) => chart.xs[n] >= range[0] && chart.xs[n] <= range[1]),
    );
    const margin = (to - from) / 100 || chart.moments.at(-1) / chart.moments.length / 2 || 1e-6;
    range = [Math.max(from - margin, 0), to + margin];
  }
  const group = chart.group ? box.closest(".workload").querySelectorAll(".chart") : [box];
  for (const each of group) {
    if (chartOf(each).group !== chart.group) continue;
    each.zoom = range;
    redraw(each);
  }
}

function heading({ chart, sliced }, place) {
  const [from, to] = sliced && !chart.moments ? chart.edges.slice(place, place + 2) : [];
  const elapsed = counted(chart) ? chart.moments[place] : chart.xs[place];
  const where = known(from)
    ? `${format(chart.x, from)} to ${format(chart.x, to)}`
    : format(
        counted(chart) ? { unit: "elapsed" } : chart.x,
        elapsed,
        4 + 8 * (chart.group !== "time"),
      );
  const name = chart.names?.[place] ?? chart.ticks?.[place];
  const lines = [
    name && (chart.group === "time" || chart.x.unit === "rate")
      ? `${name}, at ${where}`
      : (name ?? where),
  ];
  if (known(chart.x.origin))
    lines.push(...clockLines(chart.x.origin + (chart.moments?.[place] ?? from ?? elapsed)));
  return lines;
}

/** Shows the values at one place of the chart. */
function show(box, wanted) {
  if (!box.view?.places.length) return;
  const { chart, all, places, sliced, marks, x, left, right, cursor } = box.view,
    readout = box.readout;
  const place = (box.place = clamp(wanted, places[0], places.at(-1))),
    at = clamp(x(chart.xs[place]), left, right);
  readout.replaceChildren();
  for (const line of heading(box.view, place)) add(readout, "div", { class: "dim" }, line);
  const present = all.filter(
    (series) => known(series.y[place]) && (series.y[place] || all.length <= 8),
  );
  const largest = new Set([...present].sort((a, b) => b.y[place] - a.y[place]).slice(0, ROWS));
  for (const series of present.filter((each) => largest.has(each))) {
    const row = add(readout, "div"),
      band = series.kind === "band";
    addKey(add(row, "span"), { ...series, name: series.name + (band ? ", range" : "") });
    add(
      row,
      "b",
      {},
      (band ? [series.low, series.y] : [series.y])
        .map((side) => format(chart.y, side[place]))
        .join(" to "),
    );
  }
  if (!all.some((series) => known(series.y[place]))) add(readout, "div", {}, "No data");
  if (present.length > ROWS)
    add(readout, "div", { class: "dim" }, `and ${present.length - ROWS} smaller`);
  const [from, to] = sliced
    ? chart.edges.slice(place, place + 2)
    : [chart.xs[place], chart.xs[place]];
  const near = (mark) =>
    known(mark.to)
      ? to > mark.x && from < mark.to
      : Math.abs(x(mark.x) - at) < 5 || (mark.x >= from && mark.x <= to);
  for (const label of new Set(marks.filter(near).map((mark) => mark.label)))
    add(readout, "div", { class: "dim" }, label);
  readout.hidden = false;
  readout.style.left = 0;
  const beside = at > box.clientWidth / 2 ? at - 10 - readout.offsetWidth : at + 10;
  readout.style.left = `${Math.max(Math.min(beside, box.clientWidth - readout.offsetWidth), 0)}px`;
  cursor.setAttribute("d", `M${at},${TOP}V${BOTTOM}`);
}

function hide(box) {
  box.readout.hidden = true;
  box.view?.cursor.removeAttribute("d");
}

function pixelsOf(view, event) {
  const corner = view.svg.getBoundingClientRect();
  return [clamp(event.clientX - corner.left, view.left, view.right), event.clientY - corner.top];
}

function showAt(box, event) {
  const { chart, all, places, x, y } = box.view,
    [across, down] = pixelsOf(box.view, event);
  const scattered = all.every((series) => series.kind === "dots");
  const height = (n) => y(all.map((series) => series.y[n]).find(known) ?? 0);
  show(
    box,
    places[
      least(
        places.map((n) => Math.hypot(x(chart.xs[n]) - across, scattered ? height(n) - down : 0)),
      )
    ],
  );
}

function listen(box) {
  const plot = box.plot;
  let pressedAt = null;
  const dragged = (event) => {
    const [at] = pixelsOf(box.view, event);
    return known(pressedAt) && Math.abs(at - pressedAt) >= DRAG ? extent([pressedAt, at]) : null;
  };
  plot.onpointerdown = (event) => {
    if (!box.view || event.button || !event.isPrimary) return;
    [pressedAt] = pixelsOf(box.view, event);
    plot.setPointerCapture(event.pointerId);
  };
  plot.onpointermove = (event) => {
    if (!box.view) return;
    const range = dragged(event);
    box.view.chosen.setAttribute(
      "d",
      range ? `M${range[0]},${TOP}H${range[1]}V${BOTTOM}H${range[0]}z` : "",
    );
    if (range) hide(box);
    else if (event.pointerType !== "touch") showAt(box, event);
  };
  plot.onpointerup = (event) => {
    if (!known(pressedAt)) return;
    const range = dragged(event);
    plot.onpointercancel();
    if (range) zoom(box, range.map(box.view.x.back));
    else showAt(box, event);
  };
  plot.onpointercancel = () => {
    pressedAt = null;
    box.view?.chosen.removeAttribute("d");
  };
  // A finger leaves as it lifts, and what it tapped is to stay.
  plot.onpointerleave = (event) => {
    if (event.pointerType !== "touch") hide(box);
  };
  plot.ondblclick = () => zoom(box, null);

  box.tabIndex = 0;
  box.setAttribute("role", "group");
  box.setAttribute(
    "aria-label",
    `${box.chart.title}. The arrow keys read its values, and plus and minus zoom.`,
  );
  box.onfocus = () => box.matches(":focus-visible") && show(box, box.place ?? 0);
  box.onblur = () => hide(box);
  box.onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const step = {
      ArrowLeft: -1,
      ArrowRight: 1,
      PageUp: -10,
      PageDown: 10,
      Home: -Infinity,
      End: Infinity,
    }[event.key];
    const factor = { "+": 0.5, "=": 0.5, "-": 2 }[event.key];
    if (event.key === "Escape") zoom(box, null);
    if (!box.view || !(step || factor)) return;
    event.preventDefault();
    const { chart, first, last } = box.view,
      here = chart.xs[box.place] ?? first;
    if (step) return show(box, (box.place ?? 0) + step);
    zoom(box, [here - (here - first) * factor, here + (last - here) * factor]);
    if (box.view) show(box, least(box.view.chart.xs.map((at) => Math.abs(at - here))));
  };
}

document.addEventListener("pointerdown", ({ target }) => {
  for (const readout of document.querySelectorAll(".readout:not([hidden])")) {
    if (!readout.parentNode.contains(target)) hide(readout.parentNode);
  }
});
