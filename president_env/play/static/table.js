// Draws a frame (render/frames.py). Both the live table and the replay use it.
"use strict";

const SUITS = { D: ["♦", "diamonds"], C: ["♣", "clubs"], H: ["♥", "hearts"], S: ["♠", "spades"] };
const RANK_WORDS = { T: "10", J: "jack", Q: "queen", K: "king", A: "ace" };

const $ = (id) => document.getElementById(id);
const counted = (count, word) => `${count} ${word}${count === 1 ? "" : "s"}`;
const isJoker = (card) => card[0] === "X";
const cardLabel = (card) => isJoker(card)
  ? `${card[1] === "R" ? "red" : "black"} joker`
  : `${RANK_WORDS[card[0]] ?? card[0]} of ${SUITS[card[1]][1]}`;
const cardText = (card) => card[0].replace("T", "10") + SUITS[card[1]][0];
const toBeat = (frame) => frame.pile.findLast((play) => !play.social);

// Strings become text nodes, so no name is ever read as markup.
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}

// `standsFor` is what a declared joker shows under its star.
function cardElement(card, tag = "div", standsFor = []) {
  if (!card) return make("div", "card back");
  const sign = isJoker(card) ? "★" : SUITS[card[1]][0];
  const lines = standsFor.length ? [sign, ...standsFor] : [card[0].replace("T", "10").replace("X", sign), sign];
  const asText = (text) => text.replace(/[★♦♣♥♠]/g, "$&\ufe0e"); // and never as an emoji
  const corner = make("span", "corner", asText(lines.join("\n")));
  const element = make(tag, "DHR".includes(card[1]) ? "card red" : "card", corner, make("span", "pip", asText(sign)));
  element.classList.toggle("declared", standsFor.length > 0);
  element.dataset.card = card;
  element.ariaLabel = cardLabel(card);
  if (tag === "div") element.role = "img";
  return element;
}

function playedCards(play) {
  return play.cards.map((card) => {
    const element = cardElement(card, "div", isJoker(card) ? play.stands_for : []);
    if (isJoker(card) && play.joker) element.ariaLabel += ` ${play.joker}`;
    return element;
  });
}

const inSlots = (elements) => elements.map((element) => make("div", "slot", element));
const fanned = (cards, tag) => inSlots(cards.map((card) => cardElement(card, tag)));
const fan = (cards) => make("div", "fan", ...fanned(cards));

function seatElement(frame, number, near) {
  const player = frame.players[number];
  const state = player.finished ? "out" : player.skipped ? "skipped" : player.passed ? "passed" : null;
  const hat = player.hat && Object.assign(make("span", "hat"), { role: "img", ariaLabel: "wears the hat" });
  const refills = player.refills ? ` · ${counted(player.refills, "refill")}` : "";
  const [, name, seatNumber] = player.name.match(/^(.*?)( \d)?$/s); // the number is never cut off
  const plate = make(
    "div", "plate",
    make("b", "", hat, make("span", "", name), make("span", "number", seatNumber)),
    state ? make("span", `badge ${state}`, player.finished ?? state) : make("i", "", player.title),
    make("div", "", `${counted(player.cards, "card")} · ${counted(player.score, "pt")}`),
    frame.drinking && make("div", "sips", counted(player.sips, "sip") + refills),
  );
  const seat = make("section", "seat", !near && fan(player.hand ?? Array(player.cards).fill(null)), plate);
  seat.classList.toggle("open", Boolean(player.hand));
  seat.classList.toggle("acting", frame.turn === number);
  return Object.assign(seat, { id: `seat-${number}`, ariaLabel: player.name });
}

// Turns go clockwise from the near seat: up the left side, across the top, and down the right.
function drawSeats(frame) {
  const at = frame.seating.indexOf(frame.seer ?? 0);
  const round = [...frame.seating.slice(at), ...frame.seating.slice(0, at)];
  const [near, ...others] = round.map((player, turn) => seatElement(frame, player, turn === 0));
  const side = Math.floor(others.length / 2);
  $("near").replaceChildren(near);
  $("left").replaceChildren(...others.slice(0, side));
  $("far").replaceChildren(...others.slice(side, others.length - side));
  $("right").replaceChildren(...others.slice(others.length - side));
}

function drawPile(frame) {
  const top = frame.pile.indexOf(toBeat(frame));
  const arriving = frame.events.some((event) => event.kind === "play" || event.kind === "social");
  const plays = frame.pile.map((play, at) => {
    const element = make("div", "play", ...playedCards(play));
    element.classList.toggle("social", play.social);
    element.classList.toggle("covered", at < top);
    element.classList.toggle("arriving", arriving && at === frame.pile.length - 1);
    element.ariaHidden = at < top;
    element.hidden = play.social && at < top;
    // A long play is tilted less, or its ends would reach the seats.
    const tilt = ((at * 7 + 3) % 5 - 2) * (at < top ? 5 : 1) * Math.min(3 / play.cards.length, 1);
    element.style.setProperty("--tilt", `${tilt}deg`);
    element.style.setProperty("--count", play.cards.length);
    return element;
  });
  const happened = frame.events.map((event) => event.banner).filter(Boolean);
  $("pile").replaceChildren(...plays, ...(happened.length ? [make("div", "banner", happened.join(" · "))] : []));
}

function orderInForce(frame) {
  const joker = toBeat(frame)?.joker;
  return [frame.order, frame.locked && `Locked to ${frame.locked}`, joker && `Joker ${joker}`].filter(Boolean);
}

function drawFrame(frame, cardTag = "div") {
  drawSeats(frame);
  drawPile(frame);
  $("heading").textContent = `Hand ${frame.hand} ${frame.hands ? `of ${frame.hands}` : `· to ${counted(frame.target, "point")}`}`;
  $("in-force").replaceChildren(...[...orderInForce(frame), ...frame.in_force].map((text) => make("span", "", text)));
  $("news").textContent = frame.events.map((event) => event.text).join(" ");
  $("hand").replaceChildren(...fanned(frame.players[frame.seer ?? 0].hand, cardTag));
}

// The log starts again at each deal, and follows the play unless it has been scrolled back.
function addToLog(events) {
  const list = $("log-list"), following = list.scrollTop + list.clientHeight > list.scrollHeight - 30;
  for (const event of events) {
    if (event.kind === "deal") list.replaceChildren();
    list.append(make("li", event.kind === "trick" ? "cleared" : "", event.text));
  }
  if (following) list.scrollTop = list.scrollHeight;
}

function showRules(sentences) {
  $("rules-list").replaceChildren(...sentences.map((sentence) => make("li", "", sentence)));
  $("rules").showModal();
}

$("log").ontoggle = () => ($("log-list").scrollTop = $("log-list").scrollHeight);
