// Input belongs to the position that it was made in.
"use strict";

const SETTLE = 400; // ms after a move, within which another click or key is part of the same gesture

let position = 0; // rises whenever something new is put before the player
let clickedIn = 0;
let actedAt = -SETTLE;

const sleep = (ms) => new Promise((done) => setTimeout(done, ms));

function noteAction() {
  actedAt = performance.now();
  position += 1;
}

// Await this before offering anything that a stray click or key could choose.
async function settled() {
  await sleep(actedAt + SETTLE - performance.now());
  position += 1;
}

function swallow(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

// However slow a double click or long a held key, its second half never reaches a later position.
addEventListener("click", (event) => {
  if (event.detail > 1 && clickedIn !== position) swallow(event);
  else clickedIn = position;
}, true);

addEventListener("keydown", (event) => {
  if (event.repeat && ["enter", " ", "p"].includes(event.key.toLowerCase()) && !event.target.matches("input")) swallow(event);
}, true);

// A disabled button would lose the focus.
const enable = (id, on) => ($(id).ariaDisabled = !on);
const onPress = (id, action) => ($(id).onclick = () => $(id).ariaDisabled !== "true" && action());
