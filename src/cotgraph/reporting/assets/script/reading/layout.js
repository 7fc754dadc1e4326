// Placing a trace's graph by stress majorisation: distances on the page follow hops in the graph.

const WORK = 2e7;

function hopsFrom(start, neighbours) {
  const hops = new Array(neighbours.length).fill(-1);
  hops[start] = 0;
  const queue = [start];
  for (const node of queue) {
    for (const next of neighbours[node]) {
      if (hops[next] < 0) {
        hops[next] = hops[node] + 1;
        queue.push(next);
      }
    }
  }
  return hops;
}

/** For each node of the walk, its [x, y] between 0 and 1. */
export function place(walk) {
  const nodes = [...new Set(walk)];
  const numbers = new Map(nodes.map((node, at) => [node, at]));
  const neighbours = nodes.map(() => new Set());
  for (let at = 1; at < walk.length; at++) {
    const [from, to] = [numbers.get(walk[at - 1]), numbers.get(walk[at])];
    neighbours[from].add(to);
    neighbours[to].add(from);
  }
  // The power bends a plain chain into an arc, which fills the square better than a line.
  const wanted = nodes.map((_, at) => hopsFrom(at, neighbours).map((hops) => hops ** 0.8));
  const points = nodes.map((_, at) => {
    const angle = Math.PI * (1 + (1.8 * at) / nodes.length);
    return [Math.cos(angle), Math.sin(angle)].map((value) => value * Math.sqrt(nodes.length));
  });
  const rounds = nodes.length > 1 ? Math.min(200, Math.ceil(WORK / nodes.length ** 2)) : 0;
  for (let round = 0; round < rounds; round++) {
    for (let at = 0; at < points.length; at++) points[at] = settled(at, points, wanted[at]);
  }
  const scales = [0, 1].map((axis) => {
    const values = points.map((point) => point[axis]);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    return (value) => 0.5 + (value - (low + high) / 2) / Math.max(high - low, 1.5);
  });
  return new Map(
    nodes.map((node, at) => [node, points[at].map((value, axis) => scales[axis](value))]),
  );
}

/** Pushes discs {x, y, r, room} apart, within a box, until each has its room around it. */
export function separate(discs, width, height) {
  const within = (value, reach, size) => Math.max(reach, Math.min(value, size - reach));
  let isCrowded = true;
  for (let round = 0; isCrowded && round < WORK / 20 / discs.length ** 2; round++) {
    isCrowded = false;
    discs.forEach((one, at) => {
      for (const other of discs.slice(0, at)) {
        const [dx, dy] = [one.x - other.x || 0.1, one.y - other.y || 0.1];
        const lacking = one.r + one.room + other.r + other.room - Math.hypot(dx, dy);
        if (lacking < 0.5) continue;
        isCrowded = true;
        const push = lacking / Math.hypot(dx, dy) / 2;
        [one.x, one.y] = [one.x + dx * push, one.y + dy * push];
        [other.x, other.y] = [other.x - dx * push, other.y - dy * push];
      }
      one.x = within(one.x, one.r + one.room, width);
      one.y = within(one.y, one.r + one.room, height);
    });
  }
}

function settled(at, points, wanted) {
  let [x, y, total] = [0, 0, 0];
  for (let other = 0; other < points.length; other++) {
    if (other === at) continue;
    const dx = points[at][0] - points[other][0];
    const dy = points[at][1] - points[other][1];
    const stretch = wanted[other] / (Math.sqrt(dx * dx + dy * dy) || 1);
    const weight = 1 / (wanted[other] * wanted[other]);
    x += weight * (points[other][0] + stretch * dx);
    y += weight * (points[other][1] + stretch * dy);
    total += weight;
  }
  return [x / total, y / total];
}
