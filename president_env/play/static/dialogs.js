// What the match stops for: the exchange, a decree, and what a joker stands for.
"use strict";

// Wait until the player has closed whatever they opened, such as the lobby.
// The answer is whether they are still at the same table.
async function undisturbed() {
  const at = table;
  for (let open; (open = document.querySelector("dialog[open]")); ) {
    await new Promise((done) => open.addEventListener("close", done, { once: true }));
  }
  return at === table;
}

// `fill` writes the dialog's contents, once it is about to open.
async function ask(id, fill) {
  const at = table;
  await undisturbed();
  await settled();
  if (!(await undisturbed()) || at !== table) return;
  fill();
  $(id).showModal();
  document.body.dataset.state = id;
  await new Promise((done) => ($(id).onclose = done));
  document.body.dataset.state = "waiting";
  noteAction();
}

function showExchange(events) {
  const elements = events.flatMap((event) => [make("p", "", event.text), fan(event.cards)]);
  return ask("exchange", () => $("exchange-list").replaceChildren(...elements));
}

// A dialog with a button for each of these moves. The player may close it and choose none.
function offerMoves(id, choices, wordsFor) {
  const buttons = choices.map((choice) => {
    const button = make("button", "", wordsFor(choice));
    button.onclick = () => { $(id).close(); send(choice.move); };
    return button;
  });
  $(`${id}-list`).replaceChildren(...buttons);
  $(id).showModal();
}

function offerDecrees(frame, choices) {
  $("decree-hand").replaceChildren(fan(frame.players[frame.seer].hand));
  offerMoves("decree", choices, ({ move }) => lobby.decrees[move] ?? "Change nothing.");
}

async function offerDeclarations(choices) {
  noteAction();
  await settled();
  offerMoves("joker", choices, ({ words }) => words);
}
