"use strict";

// Shows in `picture` the view that dragging `stage`, or the arrow keys within `keys`, lead to.
function spin({ views, stage, picture, caption, keys }) {
  const wrapped = degrees => (degrees % 360 + 540) % 360 - 180;
  const clamped = (value, low, high) => Math.min(Math.max(value, low), high);
  const elevations = views.map(view => view.elevation);

  // An object that was not seen from all round stops at the ends of its arc.
  const angles = views.map(view => view.angle).sort((a, b) => a - b);
  const gaps = angles.map((angle, index) => (angles[index + 1] ?? angles[0] + 360) - angle);
  const gap = Math.max(...gaps), isOpen = gap > 120;
  const middle = isOpen ? angles[gaps.indexOf(gap)] + gap / 2 + 180 : 0, reach = isOpen ? 180 - gap / 2 : Infinity;

  let elevation = 20, turn = 0, shown, held;

  function move(across, up) {
    turn = clamped(turn + across, -reach, reach);
    elevation = clamped(elevation + up, Math.min(...elevations), Math.max(...elevations));
    const distance = view => Math.hypot(view.elevation - elevation, wrapped(view.angle - middle - turn));
    const nearest = views.reduce((best, view) => distance(view) < distance(best) ? view : best);
    if (nearest === shown) return false;
    shown = nearest;
    picture.src = shown.source;
    caption.textContent = `Elevation ${Math.round(shown.elevation)}°, turned ${Math.round(shown.angle) % 360}°`;
    return true;
  }

  stage.addEventListener("pointerdown", event => {
    if (!event.isPrimary || event.button) return;
    held = event;
    stage.setPointerCapture(event.pointerId);
  });
  stage.addEventListener("pointermove", event => {
    if (held?.pointerId !== event.pointerId) return;
    const perPixel = 240 / stage.clientWidth;
    move((event.clientX - held.clientX) * perPixel, (event.clientY - held.clientY) * perPixel);
    held = event;
  });
  stage.addEventListener("lostpointercapture", () => { held = undefined; });

  // A key goes on to the next view that way, however far it is.
  keys.addEventListener("keydown", event => {
    const way = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] }[event.key];
    if (!way || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    for (let step = 0; step < 720 && !move(way[0] / 2, way[1] / 2); step++);
  });
  move(0, 0);
}
