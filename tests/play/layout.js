// For test_browser.py.
window.layoutFaults = () => {
  const faults = [], name = (e) => e.id || e.dataset.card || e.parentNode.id;
  const boxes = [...document.querySelectorAll(".plate, #pile, #hand, #in-force, #words p, #controls > *, header > *, #log")]
    .map((e) => [e, e.getBoundingClientRect()]).filter(([, box]) => box.width && box.height);
  for (const [at, [e, a]] of boxes.entries()) {
    if (a.left < 0 || a.top < 0 || a.right > innerWidth + 0.5 || a.bottom > innerHeight + 0.5) faults.push(`${name(e)} is out of view`);
    for (const [other, b] of boxes.slice(at + 1))
      if (Math.min(a.right, b.right) - Math.max(a.left, b.left) > 0.5 && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 0.5)
        faults.push(`${name(e)} overlaps ${name(other)}`);
  }
  for (const card of document.querySelectorAll("#hand .card")) {
    const { left, top } = card.getBoundingClientRect();
    for (const [x, y] of [[3, 4], [19, 4], [3, 34], [19, 34]])
      if (document.elementFromPoint(left + x, top + y)?.closest(".card") !== card) faults.push(`${name(card)} cannot be reached`);
  }
  for (const e of document.querySelectorAll("#heading, #in-force, #in-force span")) {
    if (e.scrollWidth > e.clientWidth + 1) faults.push(`${name(e)} is cut`);
  }
  for (const arrival of $("pile").getAnimations({ subtree: true })) arrival.finish();
  const pile = $("pile").getBoundingClientRect();
  for (const card of document.querySelectorAll(".play:not(.covered) .card")) {
    const { left, right } = card.getBoundingClientRect();
    if (left < pile.left - 2 || right > pile.right + 2) faults.push(`${name(card)} is outside the pile`);
  }
  if ($("pile").clientHeight < 55) faults.push("the pile has no room");
  return faults;
};

// The worst that a table can show: the largest hand after a tribute, and all that takes room.
window.crowd = () => {
  const frame = structuredClone(state.scenes.at(-1));
  frame.players[0].hand.push("2D", "2H", "2S");
  frame.players.forEach((p) => Object.assign(p, { title: "Vice-President", passed: true, sips: 120, refills: 11 }));
  frame.pile = [
    { player: 1, cards: ["KD", "KC", "KH", "XR"], social: false, stands_for: [] },
    { player: 0, cards: ["4D", "4C"], social: true, stands_for: [] },
  ];
  drawFrame({ ...frame, order: "Revolution: low cards win", in_force: ["Four of a kind: revolution", "2s: clear anything"] }, "button");
  say("Not allowed: in a revolution the rank must be lower than or equal to K.", "refused");
};
