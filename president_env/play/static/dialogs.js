// What the match stops for: the exchange, a decree, and what a joker stands for.
"use strict";

async function ask(id) {
  await settled();
  $(id).returnValue = "";
  $(id).showModal();
  document.body.dataset.state = id;
  await new Promise((done) => ($(id).onclose = done));
  document.body.dataset.state = "waiting";
  noteAction();
  return $(id).returnValue;
}

function showExchange(events) {
  $("exchange-list").replaceChildren(...events.flatMap((event) => [make("p", "", event.text), fan(event.cards)]));
  return ask("exchange");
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
