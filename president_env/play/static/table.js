// Draws a frame (render/frames.py). Both the live table and the replay use it.
"use strict";

const SUITS = { D: ["♦", "diamonds"], C: ["♣", "clubs"], H: ["♥", "hearts"], S: ["♠", "spades"] };
const RANK_WORDS = { T: "10", J: "jack", Q: "queen", K: "king", A: "ace" };
const $ = (id) => document.getElementById(id);
const counted = (count, word) => `${count} ${word}${count === 1 ? "" : "s"}`;
const cardLabel = (card) => `${RANK_WORDS[card[0]] ?? card[0]} of ${SUITS[card[1]][1]}`;

// Strings become text nodes, so no name is ever read as markup.
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children.filter((child) => child !== null && child !== false && child !== ""));
  return element;
}

function cardElement(card, tag = "div") {
  if (!card) return make("div", "card back");
  const sign = SUITS[card[1]][0] + "\ufe0e"; // as text, never as an emoji
  const corner = make("span", "corner", `${card[0].replace("T", "10")}\n${sign}`);
  const element = make(tag, "DH".includes(card[1]) ? "card red" : "card", corner, make("span", "pip", sign));
  element.dataset.card = card;
  element.ariaLabel = cardLabel(card);
  if (tag === "div") element.role = "img";
  return element;
}

const fanned = (cards, tag) => cards.map((card) => make("div", "slot", cardElement(card, tag)));

// Turns go clockwise from the bottom. No seat is level with the pile, where a phone has no room.
const SPOTS = {
  3: [[-0.8, -0.7]],
  4: [[-1, -0.3], [0, -1]],
  5: [[-1, 0.35], [-0.6, -0.9]],
  6: [[-1, 0.5], [-1, -0.5], [0, -1]],
  7: [[-1, 0.55], [-1, -0.3], [-0.45, -1]],
  8: [[-1, 0.7], [-1, 0], [-1, -0.7], [0, -1]],
};

function placeAt(element, frame, player) {
  const n = frame.seating.length;
  const at = (frame.seating.indexOf(player) - frame.seating.indexOf(frame.seer ?? 0) + n) % n;
  const [x, y] = at === 0 ? [0, 1] : SPOTS[n][Math.min(at, n - at) - 1];
  element.style.setProperty("--x", at > n / 2 ? -x : x);
  element.style.setProperty("--y", y);
}

function drawSeat(frame, player, number) {
  const seat = $(`seat-${number}`) ?? $("seats").appendChild(make("section", ""));
  const mine = number === (frame.seer ?? 0);
  seat.id = `seat-${number}`;
  seat.className = "seat" + (mine ? " mine" : player.hand ? " open" : "") + (frame.turn === number ? " acting" : "");
  seat.ariaLabel = player.name;
  placeAt(seat, frame, number);
  const state = player.finished ? "out" : player.skipped ? "skipped" : player.passed ? "passed" : null;
  const hat = player.hat && Object.assign(make("span", "hat"), { role: "img", ariaLabel: "wears the hat" });
  const refills = player.refills ? ` · ${counted(player.refills, "refill")}` : "";
  const plate = make(
    "div", "plate", hat,
    state && make("span", `badge ${state}`, player.finished ?? state),
    make("b", "", player.name),
    player.title && make("i", "", player.title),
    make("div", "", `${counted(player.cards, "card")} · ${counted(player.score, "pt")}`),
    frame.drinking && make("div", "sips", counted(player.sips, "sip") + refills),
  );
  seat.replaceChildren(make("div", "fan", ...fanned(player.hand ?? Array(player.cards).fill(null))), plate);
}

function drawPile(frame) {
  const top = frame.pile.findLastIndex((play) => !play.social);
  const arriving = frame.events.some((event) => event.kind === "play" || event.kind === "social");
  const plays = frame.pile.map((play, at) => {
    const element = make("div", "play", ...play.cards.map((card) => cardElement(card)));
    element.classList.toggle("social", play.social);
    element.classList.toggle("covered", at < top);
    element.classList.toggle("arriving", arriving && at === frame.pile.length - 1);
    element.ariaHidden = at < top;
    element.hidden = play.social && at < top;
    element.style.setProperty("--tilt", `${((at * 7 + 3) % 5 - 2) * (at < top ? 8 : 2)}deg`);
    placeAt(element, frame, play.player);
    return element;
  });
  $("pile").replaceChildren(...plays);
}

function drawFrame(frame, cardTag = "div") {
  while ($("seats").children.length > frame.players.length) $("seats").lastChild.remove();
  frame.players.forEach((player, number) => drawSeat(frame, player, number));
  drawPile(frame);
  $("heading").textContent = `Hand ${frame.hand} · ${frame.rules} · to ${frame.target} points`;
  const inForce = frame.decrees.map((decree) => `Decree: ${decree.replaceAll("_", " ")}`);
  if (frame.revolution) inForce.push("Revolution: low cards win");
  $("in-force").replaceChildren(...inForce.map((text) => make("span", "", text)));
  $("news").textContent = frame.events.map((event) => event.text).join(" ");
  $("hand").replaceChildren(...fanned(frame.players[frame.seer ?? 0].hand, cardTag));
}
