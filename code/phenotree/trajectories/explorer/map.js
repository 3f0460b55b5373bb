// Draws a tree's nodes or a cohort's clusters, coloured by a chosen variable, and returns a function
// that sets the choice from outside. All text goes in through textContent.
function drawMap(root, data, onChange = () => {}) {
  const VIRIDIS = [[68, 1, 84], [59, 82, 139], [33, 145, 140], [94, 201, 98], [253, 231, 37]];
  const [WITHHELD, LINE, CHOSEN] = ["#d9dee3", "#9aa5b1", "#d55e00"];
  let choice = { variable: 0, segment: 0, selected: [] };
  let pointed = null;

  function add(parent, tag, attributes = {}, text = "") {
    const inPicture = tag === "svg" || parent instanceof SVGElement;
    const element = inPicture
      ? document.createElementNS("http://www.w3.org/2000/svg", tag)
      : document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.textContent = text;
    return parent.appendChild(element);
  }

  function addPicker(label, options) {
    const picker = add(add(bar, "label", {}, `${label} `), "select", { "aria-label": label, style: "max-width: min(300px, 60vw)" });
    options.forEach((text, value) => add(picker, "option", { value }, text));
    return picker;
  }

  function shade(proportion) {
    const position = proportion * (VIRIDIS.length - 1);
    const below = Math.min(Math.floor(position), VIRIDIS.length - 2);
    const mix = (low, channel) => low + (position - below) * (VIRIDIS[below + 1][channel] - low);
    return `rgb(${VIRIDIS[below].map(mix).map(Math.round)})`;
  }

  root.replaceChildren();
  // Or JupyterLab would take the arrows and Enter, and move the focus to the cell.
  root.dataset.lmSuppressShortcuts = "true";
  root.onkeydown = (event) => event.stopPropagation();
  const bar = add(root, "div", { style: "display: flex; gap: 8px; align-items: center; flex-wrap: wrap" });
  const variables = addPicker("Colour by", data.variables.map((variable) => variable.label));
  const segments = addPicker(data.part, ["any", ...data.segments.map((segment) => segment.name)]);
  const clear = add(bar, "button", { type: "button" }, "Clear selection");
  const scale = add(bar, "span", { style: "display: flex; gap: 8px; align-items: center; margin-left: auto" });
  const lowest = add(scale, "span");
  const gradient = `linear-gradient(to right, ${VIRIDIS.map((colour) => `rgb(${colour})`)})`;
  add(scale, "span", { style: `width: 110px; height: 10px; background: ${gradient}` });
  const highest = add(scale, "span");

  const picture = add(root, "svg", { viewBox: data.box.join(" "), role: "group", "aria-label": "Map", style: "width: 100%; max-height: 520px" });
  const readout = add(root, "div", { role: "status", style: "min-height: 3.2em; white-space: pre-line" });
  const lines = data.edges.map(({ ends }) => {
    const [start, end] = ends;
    return add(picture, "line", { x1: start[0], y1: start[1], x2: end[0], y2: end[1], "stroke-linecap": "round" });
  });
  const circles = data.nodes.map((node, index) => {
    const place = { cx: node.x, cy: node.y, r: node.radius };
    const circle = add(picture, "circle", { ...place, tabindex: 0, role: "button", "aria-label": node.about, cursor: "pointer" });
    const point = (at) => () => { pointed = at; paint(); };
    circle.onmouseenter = circle.onfocus = point(index);
    circle.onmouseleave = circle.onblur = point(null);
    circle.onclick = () => {
      const others = choice.selected.filter((each) => each !== index);
      choose({ segment: 0, selected: choice.selected.includes(index) ? others : [...others, index] });
    };
    circle.onkeydown = (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      circle.onclick();
    };
    return circle;
  });
  for (const sign of data.signs) {
    const style = "font: bold 17px sans-serif; fill: currentColor; pointer-events: none";
    add(picture, "text", { x: sign.x, y: sign.y, "text-anchor": "middle", style }, sign.text);
  }

  function paint() {
    const { label, means, limits, texts, segmentTexts } = data.variables[choice.variable];
    const known = means.filter((mean) => mean !== null);
    const low = Math.min(...known);
    const range = Math.max(...known) - low || 1;
    [lowest.textContent, highest.textContent] = limits;
    [variables.value, segments.value] = [choice.variable, choice.segment];
    lines.forEach((line, index) => {
      const isChosen = data.edges[index].segment === choice.segment;
      line.setAttribute("stroke", isChosen ? CHOSEN : LINE);
      line.setAttribute("stroke-width", isChosen ? 7 : 3);
    });
    circles.forEach((circle, index) => {
      const isIn = data.nodes[index].segments.every((segment) => segment === choice.segment);
      const isChosen = isIn || choice.selected.includes(index);
      circle.setAttribute("fill", means[index] === null ? WITHHELD : shade((means[index] - low) / range));
      circle.setAttribute("stroke", isChosen ? CHOSEN : "white");
      circle.setAttribute("stroke-width", isChosen ? 5 : 1.5);
      circle.setAttribute("aria-pressed", isChosen);
    });
    const told = (places, values, index) => `${places[index].about} ${label}: ${values[index] ?? "withheld"}`;
    const nodes = new Set([...choice.selected.slice(-3), pointed].filter((index) => index !== null));
    readout.textContent = [
      ...(choice.segment ? [told(data.segments, segmentTexts, choice.segment - 1)] : []),
      ...[...nodes].map((index) => told(data.nodes, texts, index)),
    ].join("\n") || `Point at a circle, or pick a ${data.part.toLowerCase()}.`;
  }

  function show(change) {
    choice = { ...choice, ...change };
    paint();
  }

  function choose(change) {
    show(change);
    onChange(choice);
  }

  variables.onchange = () => choose({ variable: Number(variables.value) });
  segments.onchange = () => choose({ segment: Number(segments.value), selected: [] });
  clear.onclick = () => choose({ segment: 0, selected: [] });
  paint();
  return show;
}
