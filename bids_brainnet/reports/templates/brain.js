const PIXELS_PER_MM = 4;
const SIDES = { L: [-88, 0, 0], R: [88, 0, 0], Front: [0, 106, 0] }; // from the centre, in millimetres
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

function showBrain(figure) {
  const { centre, nodes, masks, outlines, legend } = JSON.parse(figure.querySelector("script").textContent);
  const choice = figure.querySelector("select");
  const canvas = figure.querySelector("canvas");
  const pen = canvas.getContext("2d");
  let yaw = 1.2; // at no yaw or pitch, the brain is seen from behind
  let pitch = 0.3;
  let pointer = null;

  // From millimetres off the centre to pixels and nearness.
  function project([x, y, z]) {
    const right = x * Math.cos(yaw) - y * Math.sin(yaw);
    const away = x * Math.sin(yaw) + y * Math.cos(yaw);
    const up = z * Math.cos(pitch) + away * Math.sin(pitch);
    const near = z * Math.sin(pitch) - away * Math.cos(pitch);
    return [canvas.width / 2 + PIXELS_PER_MM * right, canvas.height / 2 - PIXELS_PER_MM * up, near];
  }
  function projectMNI(place) {
    return project(place.map((value, axis) => value - centre[axis]));
  }
  function line(points, width, colour) {
    pen.beginPath();
    for (const [x, y] of points) pen.lineTo(x, y);
    pen.lineWidth = width;
    pen.strokeStyle = colour;
    pen.stroke();
  }
  function dot([x, y], radius, colour) {
    pen.beginPath();
    pen.arc(x, y, radius, 0, 2 * Math.PI);
    pen.fillStyle = colour;
    pen.fill();
  }
  function write(text, [x, y], align = "center") {
    pen.font = "20px sans-serif";
    pen.textAlign = align;
    pen.fillStyle = "#222";
    pen.fillText(text, x, y + 7);
  }
  function draw() {
    pen.clearRect(0, 0, canvas.width, canvas.height);
    const points = nodes.map(node => ({ ...node, at: projectMNI(node.place), sum: 0 }));
    for (const outline of outlines) line(outline.map(projectMNI), 1.5, "#d5d5d5");
    for (const [one, other, weight] of masks[choice.selectedIndex].edges) {
      line([points[one].at, points[other].at], 0.8 + 5 * weight, `rgba(40, 40, 40, ${0.15 + 0.6 * weight})`);
      points[one].sum += weight;
      points[other].sum += weight;
    }
    const largest = Math.max(1e-9, ...points.map(point => point.sum));
    points.sort((one, other) => one.at[2] - other.at[2]);
    for (const point of points) dot(point.at, 4 + 12 * Math.sqrt(point.sum / largest), point.colour);
    for (const [side, place] of Object.entries(SIDES)) write(side, project(place));
    legend.forEach(([name, colour], row) => {
      dot([14, 70 + 30 * row], 8, colour);
      write(name, [32, 70 + 30 * row], "left");
    });
    const hovered = pointer && points.findLast(({ at }) => Math.hypot(at[0] - pointer[0], at[1] - pointer[1]) < 14);
    if (hovered) write(hovered.name, [canvas.width / 2, 16]);
  }
  function turn(right, down) {
    yaw += right;
    pitch += down;
  }

  canvas.onpointerdown = event => canvas.setPointerCapture(event.pointerId);
  canvas.onpointermove = event => {
    pointer = [event.offsetX, event.offsetY].map(value => value * canvas.width / canvas.clientWidth);
    if (event.buttons) turn(event.movementX / 120, event.movementY / 120);
    draw();
  };
  canvas.onkeydown = event => {
    const arrow = ARROWS[event.key];
    if (!arrow) return;
    event.preventDefault();
    turn(arrow[0] / 8, arrow[1] / 8);
    draw();
  };
  choice.onchange = draw;
  draw();
}

document.querySelectorAll(".brain").forEach(showBrain);
