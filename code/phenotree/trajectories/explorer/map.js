// Draws a tree's nodes, coloured by a chosen variable. All text goes in through textContent.
function drawMap(root, data, onChange = () => {}) {
  const VIRIDIS = [[68, 1, 84], [59, 82, 139], [33, 145, 140], [94, 201, 98], [253, 231, 37]];
  const WITHHELD = "#d9dee3";
  const selected = new Set(data.selected);

  function add(parent, tag, attributes = {}, text = "") {
    const inPicture = tag === "svg" || parent instanceof SVGElement;
    const element = inPicture
      ? document.createElementNS("http://www.w3.org/2000/svg", tag)
      : document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.textContent = text;
    return parent.appendChild(element);
  }

  function shade(proportion) {
    const position = proportion * (VIRIDIS.length - 1);
    const below = Math.min(Math.floor(position), VIRIDIS.length - 2);
    const mix = (low, channel) => low + (position - below) * (VIRIDIS[below + 1][channel] - low);
    return `rgb(${VIRIDIS[below].map(mix).map(Math.round)})`;
  }

  root.replaceChildren();
  const bar = add(root, "div", { style: "display: flex; gap: 8px; align-items: center; flex-wrap: wrap" });
  const picker = add(add(bar, "label", {}, "Colour by "), "select", { style: "max-width: 340px" });
  data.variables.forEach((variable, index) => add(picker, "option", { value: index }, variable.label));
  picker.value = data.variable;
  const lowest = add(bar, "span", { style: "margin-left: auto" });
  const gradient = `linear-gradient(to right, ${VIRIDIS.map((colour) => `rgb(${colour})`)})`;
  add(bar, "span", { style: `width: 140px; height: 10px; background: ${gradient}` });
  const highest = add(bar, "span");

  const picture = add(root, "svg", { viewBox: data.box.join(" "), style: "width: 100%; max-height: 520px" });
  const readout = add(root, "p", { role: "status", style: "min-height: 1.6em" }, "Point at a node.");
  for (const [start, end] of data.edges.map((edge) => edge.map((node) => data.nodes[node]))) {
    add(picture, "line", { x1: start.x, y1: start.y, x2: end.x, y2: end.y, stroke: "#9aa5b1", "stroke-width": 3 });
  }
  const circles = data.nodes.map((node, index) => {
    const circle = add(picture, "circle", { cx: node.x, cy: node.y, r: node.radius, tabindex: 0, cursor: "pointer" });
    circle.onmouseenter = circle.onfocus = () => {
      const variable = data.variables[picker.value];
      readout.textContent = `${node.about} ${variable.label}: ${variable.texts[index] ?? "withheld"}`;
    };
    circle.onclick = () => {
      if (!selected.delete(index)) selected.add(index);
      update();
    };
    return circle;
  });
  for (const sign of data.signs) {
    const style = "font: bold 17px sans-serif; fill: currentColor; pointer-events: none";
    add(picture, "text", { x: sign.x, y: sign.y, "text-anchor": "middle", style }, sign.text);
  }

  function paint() {
    const { means, limits } = data.variables[picker.value];
    const known = means.filter((mean) => mean !== null);
    const low = Math.min(...known);
    const range = Math.max(...known) - low || 1;
    [lowest.textContent, highest.textContent] = limits;
    circles.forEach((circle, index) => {
      circle.setAttribute("fill", means[index] === null ? WITHHELD : shade((means[index] - low) / range));
      circle.setAttribute("stroke", selected.has(index) ? "#d55e00" : "white");
      circle.setAttribute("stroke-width", selected.has(index) ? 5 : 1.5);
    });
  }

  function update() {
    paint();
    onChange({ variable: Number(picker.value), selected: [...selected] });
  }

  picker.onchange = update;
  paint();
}
