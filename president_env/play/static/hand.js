// Picking cards by click, drag and key. What is legal comes from the server's list of choices.
"use strict";

const rankOf = (cards) => cards.find((card) => !isJoker(card))?.[0] ?? "X";
const jokersIn = (cards) => cards.filter(isJoker).length;

class Hand {
  // `send` takes moves; the server refuses an illegal one and says why.
  // `declare` takes the choices that some cards could be, and asks which is meant.
  // `picked` is called when the player has raised or lowered cards.
  constructor(send, declare, picked) {
    Object.assign(this, { send, declare, picked, choices: [], raised: [], hinted: [], focused: null });
    $("hand").addEventListener("pointerdown", (event) => this.drag(event));
    $("hand").addEventListener("keydown", (event) => this.key(event));
    $("hand").addEventListener("click", (event) => {
      const card = event.target.closest(".card")?.dataset.card;
      if (card && !this.dragged && (event.detail < 2 || card !== this.focused)) this.toggle(card);
      this.dragged = false;
    });
  }

  get buttons() { return [...$("hand").querySelectorAll(".card")]; }

  // `size` is that of the play to beat, for asking why a dimmed card does not go.
  // `owes` is how many cards are to be given back.
  offer(choices, { exactSuits = false, size = 1, owes = 0 } = {}) {
    Object.assign(this, { choices, exactSuits, size, owes, raised: [], hinted: [] });
    this.paint();
  }

  hint(cards) {
    this.hinted = cards;
    this.paint();
  }

  // The legal sets that could include these cards: those with fewest jokers first, then the smallest.
  fitting(cards) {
    const others = (set) => set.length - jokersIn(set);
    const includes = (set) => this.exactSuits
      ? cards.every((card) => set.includes(card))
      : [rankOf(set), "X"].includes(rankOf(cards)) && others(set) >= others(cards) && jokersIn(set) >= jokersIn(cards);
    return this.choices.map((choice) => choice.cards).filter(includes)
      .sort((a, b) => jokersIn(a) - jokersIn(b) || a.length - b.length);
  }

  // These cards, with more of their rank up to `size`.
  filled(cards, size) {
    const more = this.buttons.map((button) => button.dataset.card).filter((card) => card[0] === rankOf(cards));
    return [...new Set([...cards, ...more])].slice(0, Math.max(size, cards.length));
  }

  // The smallest legal play that holds these cards, such as a sequence from its two ends.
  completed(cards) {
    if (this.owes || !cards.length) return cards;
    const fitting = this.fitting(cards);
    if (this.exactSuits) return fitting[0] ?? this.filled(cards, this.size);
    const set = fitting.find((fit) => rankOf(fit) === rankOf(cards) && jokersIn(fit) === jokersIn(cards)) ?? fitting[0];
    if (!set) return this.filled(cards, this.size);
    // Suits decide nothing here, so the picked cards stand in for as many of the set's own.
    const either = [...new Set([...cards, ...set])];
    const others = either.filter((card) => !isJoker(card)).slice(0, set.length - jokersIn(set));
    return [...others, ...either.filter(isJoker).slice(0, jokersIn(set))];
  }

  withRaised(card) {
    const others = this.raised.filter((other) => other !== card);
    if (this.owes) return [...others, card].slice(-this.owes);
    if (this.exactSuits) return this.fitting([...others, card]).length ? [...others, card] : [card];
    return [...others.filter((other) => other[0] === card[0] || isJoker(other) || isJoker(card)), card];
  }

  toggle(card) {
    if (!this.choices.length) return;
    this.focused = card;
    if (!this.fitting([card]).length) return this.send(this.filled([card], this.size).join(" "));
    this.raise(this.raised.includes(card) ? this.raised.filter((other) => other !== card) : this.withRaised(card));
  }

  raise(cards) {
    this.raised = cards;
    this.paint();
    this.picked();
  }

  commit(cards) {
    if (this.owes) return this.send(...cards);
    const play = this.completed(cards);
    // A joker is never spent unseen: first the cards go up, and it rises with them.
    if (jokersIn(play) > jokersIn(cards) && cards !== this.raised) return this.raise(cards);
    const readings = this.exactSuits ? this.choices.filter((choice) => String(choice.cards) === String(play)) : [];
    const distinct = [...new Map(readings.map((choice) => [choice.effect, choice])).values()];
    if (distinct.length > 1) this.declare(distinct);
    else this.send(distinct[0]?.move ?? play.join(" "));
  }

  paint() {
    const buttons = this.buttons, play = this.completed(this.raised);
    const stop = buttons.find((button) => button.dataset.card === this.focused)
      ?? buttons.find((button) => this.fitting([button.dataset.card]).length) ?? buttons[0];
    for (const button of buttons) {
      const card = button.dataset.card;
      const dimmed = this.choices.some((choice) => choice.cards.length) && !this.fitting([card]).length;
      button.classList.toggle("raised", this.raised.includes(card));
      button.classList.toggle("implied", play.includes(card) && !this.raised.includes(card));
      button.classList.toggle("hinted", this.hinted.includes(card));
      button.classList.toggle("dimmed", dimmed);
      button.ariaPressed = this.raised.includes(card);
      button.ariaLabel = cardLabel(card) + (dimmed ? ", cannot be played" : "");
      button.tabIndex = button === stop ? 0 : -1;
    }
  }

  focus() { ($("hand").querySelector("[tabindex='0']") ?? $("pass")).focus({ preventScroll: true }); }

  key(event) {
    const buttons = this.buttons, at = buttons.indexOf(event.target);
    const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: -1 }[event.key];
    if (to !== undefined) {
      this.focused = buttons.at(to % buttons.length).dataset.card;
      this.paint();
      this.focus();
    } else if (event.key === "Enter" && this.choices.length) {
      this.commit(this.raised.length ? this.raised : [event.target.dataset.card]);
    } else return;
    event.preventDefault();
  }

  drag(down) {
    const button = down.target.closest(".card");
    this.dragged = false;
    if (!button || !this.choices.length) return;
    const cards = this.withRaised(button.dataset.card);
    const moving = this.buttons.filter((other) => cards.includes(other.dataset.card));
    const felt = $("felt").getBoundingClientRect();
    const overTable = ({ clientX: x, clientY: y }) => felt.left < x && x < felt.right && felt.top < y && y < felt.bottom;
    button.setPointerCapture(down.pointerId);
    button.onpointermove = (event) => {
      const [x, y] = [event.clientX - down.clientX, event.clientY - down.clientY];
      this.dragged ||= Math.hypot(x, y) > 10;
      if (!this.dragged) return;
      for (const card of moving) {
        card.classList.add("dragged");
        card.style.transform = `translate(${x}px, ${y}px)`;
      }
      $("felt").classList.toggle("target", overTable(event));
    };
    button.onpointerup = button.onpointercancel = (event) => {
      button.onpointermove = button.onpointerup = button.onpointercancel = null;
      for (const card of moving) {
        card.classList.remove("dragged");
        card.style.transform = "";
      }
      $("felt").classList.remove("target");
      if (this.dragged && event.type === "pointerup" && overTable(event)) this.commit(cards);
      setTimeout(() => (this.dragged = false)); // after the click that ends a drag
    };
  }
}
