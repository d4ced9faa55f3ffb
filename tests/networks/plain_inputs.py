"""Each featurizer's fields and each move's traits again, counted card by card in plain Python.

It reads an observation by the names of its fields, and shares no code with the featurizers.
"""

from president_env.rules.moves import move_table

FOUR, EIGHT, JACK, TWO, JOKER = 1, 5, 8, 12, 13
FEW = (1, 2, 3, 4, 5, 7, 9, 12)
GRADE_MARKS = (1, 2, 3, 5, 8, 13, 21)


def at_least(count, marks):
    marks = range(1, marks + 1) if isinstance(marks, int) else marks
    return [int(count >= mark) for mark in marks]


def as_sets(counts):
    return [flag for count in counts for flag in at_least(count, 4)]


def grade(ways):
    return sum(at_least(ways, GRADE_MARKS))


def ways(counts, size):
    return sum(max(count - size + 1, 0) for count in counts)


class Position:
    def __init__(self, encoding, observation, legal, powers=()):
        self.encoding, self.legal = encoding, [action for action in legal if action >= 0]
        self.fields = {name: observation[at].tolist() for name, at in encoding.slices.items()}
        self.mirrored = self.fields["revolution"] != self.fields.get("jack_back", [0])
        self.powers = {"3456789TJQKA2X".index(rank): power for rank, power in powers}
        if encoding.version:
            self.powers |= {EIGHT: "clear"} if self.number("rule_eights_clear") else {}
            self.powers |= {JACK: "back"} if self.number("rule_jack_back") else {}
        self.seats = range(8 if encoding.version else encoding.players)
        self.cards = [
            0 if self.number(f"place_{seat}") else self.number(f"cards_{seat}")
            for seat in self.seats
        ]
        self.giving = self.fields["phase"][2] == 1
        rules = self.fields["play_rules"]
        self.twos_clear, self.social = rules[5] or rules[6], rules[8]
        self.quads_clear, self.revolutions = rules[12], rules[13]

    def number(self, name):
        return self.fields[name][0]

    def ranks_that(self, *powers):
        return [rank for rank, power in self.powers.items() if power in powers]

    def turning(self):
        return self.ranks_that("lower", *["back"] * (not self.number("jack_back")))

    def counts(self, name):
        """By true rank, and then the jokers."""
        entries = self.fields[name]
        if len(entries) < 52:
            return [*entries, 0][:14]
        return [sum(entries[4 * rank : 4 * rank + 4]) for rank in range(14)]

    def between(self, first, last):
        names = list(self.fields)
        return [
            x
            for name in names[names.index(first) : names.index(last) + 1]
            for x in self.fields[name]
        ]

    def by_strength(self, by_rank, ranks=13):
        """The weakest first, and the strongest at 12."""
        by_rank = list(by_rank[:13])
        return by_rank[::-1] if self.mirrored else [0] * (13 - ranks) + by_rank[:ranks]

    def title(self, seat):
        players = self.number("rule_players")
        return [int(self.number(f"title_{seat}") == n) for n in (1, 2, players - 1, players)]

    def shortest(self):
        return min([cards for cards in self.cards[1:] if cards] or [54])


def ends(described, width):
    """The three weakest ranks' flags, and the three strongest's."""
    nothing = [[0] * width] * 3
    orders = described + nothing, described[::-1] + nothing
    return [[*order[0], *order[1], *order[2]] for order in orders]


class Strength(Position):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.held, self.unseen, self.top = (
            self.by_strength(self.counts(name)) for name in ("hand", "unseen", "to_beat")
        )
        moves = (self.encoding.moves[action] for action in self.legal)
        self.sets = {(self.place(move.rank), move.size) for move in moves if move.size}

    def place(self, rank):
        return 12 - rank if self.mirrored else rank

    def grades(self, rank, size):
        possible = max(self.cards[1:]) >= size
        return [
            grade(ways(part, size) * possible)
            for part in (self.unseen[rank + 1 :], self.unseen[:rank])
        ]

    def inputs(self):
        held = [(size, *self.grades(rank, size)) for rank, size in enumerate(self.held) if size]

        def by_grade(sizes, side):
            return [
                sum((one[0], one[side]) == (s, g) for one in held) for s in sizes for g in range(8)
            ]

        flags = [at_least(size, 4) + at_least(above, (1, 3, 5)) for size, above, _ in held]
        whole = sum(self.held[rank] == size for rank, size in self.sets)
        size = sum(self.top)
        return {
            "small_by_grade_above": by_grade((1, 2), 1),
            "large_by_grade_above": by_grade((3, 4), 1),
            "small_by_grade_below": by_grade((1, 2), 2),
            "large_by_grade_below": by_grade((3, 4), 2),
            "ranks_held": at_least(len(held), range(2, 11)),
            "weakest": ends(flags, 7)[0],
            "strongest": ends(flags, 7)[1],
            "to_beat_size": [int(size == n) for n in (1, 2, 3, 4)],
            "to_beat_grade": at_least(size and self.grades(self.top.index(size), size)[0], 7),
            "legal_whole_sets": at_least(whole, 4),
            "legal_split_sets": at_least(len(self.sets) - whole, 2),
        }

    def traits(self, action):
        move = self.encoding.moves[action]
        if not move.size:
            return {"action": (action,), "unused": (0,)}
        rank, size = self.place(move.rank), move.size
        left, (above, below) = self.held[rank] - size, self.grades(rank, size)
        cases = [(s, n) for s in (1, 2, 3, 4) for n in range(5 - s)]
        cheaper = sum(r < rank and s == size == self.held[r] for r, s in self.sets)
        return {
            "action": (action,),
            "weaker": (cases.index((size, left)), sum(map(bool, self.held[:rank]))),
            "above": (size - 1, left > 0, above),
            "below": (size - 1, below),
            "cheaper": (size - 1, left > 0, cheaper),
            "stronger": (size - 1, sum(map(bool, self.held[rank + 1 :]))),
        }


class General(Position):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.ranks = self.number("rule_ranks")
        self.held, self.top = self.strong("hand"), self.strong("to_beat")
        self.unseen = [min(count, max(self.cards[1:])) for count in self.strong("unseen")]
        self.unseen_jokers = self.counts("unseen")[JOKER]
        beats = self.fields["beats"]
        allowed = self.by_strength(
            [beats[4 * rank : 4 * rank + 4] for rank in range(13)], self.ranks
        )
        self.legal_whole = [bool(n and allowed[rank][n - 1]) for rank, n in enumerate(self.held)]
        if self.social:
            self.powers.pop(FOUR, None)
        self.clearing = self.ranks_that("clear", "burn")
        strongest = 0 if self.number("revolution") else self.ranks - 1
        forbidden = [strongest, *self.clearing] * self.number("rule_forbidden_finish")
        self.forbidden = [
            *self.by_strength([r in forbidden and r < self.ranks for r in range(13)], self.ranks),
            False,
        ]

    def strong(self, name):
        return self.by_strength(self.counts(name), self.ranks)

    def grades(self, rank, size):
        above = ways(self.unseen[rank + 1 :], size) + self.unseen_jokers * (rank < JOKER)
        return grade(above), grade(ways(self.unseen[:rank], size))

    def inputs(self):
        held = [(size, *self.grades(rank, size)) for rank, size in enumerate(self.held) if size]

        def by_grade(count, side):
            cells = [(s, g) for s in (1, 2, 3, 4) for g in range(8)]
            return [
                int(sum((one[0], one[side]) == cell for one in held) >= count) for cell in cells
            ]

        def sets(counts, name):
            return as_sets(counts) + at_least(self.counts(name)[JOKER], 2)

        flags = [at_least(size, 4) + at_least(above, 7) for size, above, _ in held]
        size = sum(self.counts("to_beat"))
        on_top = [rank for rank, count in enumerate(self.top) if count]
        others = [cards for cards in self.cards[1:] if cards]
        points = self.fields["rule_points"]
        best = max(*points, 1)
        found = {
            "hand": sets(self.held, "hand"),
            "unseen": sets(self.unseen, "unseen"),
            "one_by_grade_above": by_grade(1, 1),
            "two_by_grade_above": by_grade(2, 1),
            "three_by_grade_above": by_grade(3, 1),
            "one_by_grade_below": by_grade(1, 2),
            "two_by_grade_below": by_grade(2, 2),
            "weakest": ends(flags, 11)[0],
            "ranks_held": at_least(len(held), 13),
            "strongest": ends(flags, 11)[1],
            "legal_whole_sets": at_least(sum(self.legal_whole), FEW),
            "safe_ranks": at_least(
                sum(n > 0 and not self.forbidden[r] for r, n in enumerate(self.held)), FEW
            ),
            "to_beat": sets(self.top, "to_beat"),
            "special_ranks": as_sets(
                self.counts(name)[rank]
                for rank in (FOUR, EIGHT, JACK, TWO)
                for name in ("hand", "unseen")
            ),
            "to_beat_size": at_least(size, 4),
            "to_beat_grade": at_least(self.grades(on_top[0], size)[0] if on_top else 0, 7),
            "run": at_least(self.number("run"), 5),
            "phase_and_order": self.between("phase", "jack_back"),
            "switches": self.between("rule_draw", "rule_later"),
            "suits": [int(self.encoding.suits)],
            "shortest_hand": at_least(self.shortest(), FEW),
            "next_hand": at_least(others[0] if others else 0, FEW),
            "previous_hand": at_least(others[-1] if others else 0, FEW),
            "owners_hand": at_least(
                sum(self.cards[s] * self.fields["owner"][s] for s in range(1, 8)), FEW
            ),
            "face_down": at_least(-(-(sum(self.counts("unseen")) - sum(others)) // 4), FEW),
            "still_in": at_least(len(others), 7),
            "players": at_least(self.number("rule_players"), 8),
            "ranks": at_least(self.ranks, 13),
            "jokers": at_least(self.number("rule_jokers"), 2),
            "first_tribute": at_least(self.fields["rule_exchange"][0], 3),
            "second_tribute": at_least(self.fields["rule_exchange"][1], 3),
            "owed": at_least(self.number("owed_0"), 3),
            "hands_left": at_least(self.number("hands_left"), FEW),
            "points": [4 * some // best for some in points],
        }
        for name in ("gave", "got"):
            found[name] = [min(n, 2) for n in self.strong(name)] + [self.counts(name)[JOKER]]
        for seat in self.seats:
            if seat:
                passed = self.strong(f"passed_on_{seat}")
                found[f"played_{seat}"] = self.strong(f"played_{seat}")
                found[f"passed_on_single_{seat}"] = [sizes % 2 for sizes in passed]
                found[f"passed_on_pair_{seat}"] = [sizes // 2 % 2 for sizes in passed]
            halves = -(-2 * self.fields["needs"][seat] // best)
            found[f"cards_{seat}"] = at_least(self.cards[seat], (*range(1, 15), 17, 21))
            found[f"needs_{seat}"] = at_least(halves, (1, 2, 3, 4, 5, 6, 7, 8, 10, 12))
            found[f"title_{seat}"] = self.title(seat)
            found[f"standing_{seat}"] = [int(self.number(f"place_{seat}") == 1)] + [
                self.fields[name][seat] for name in ("owner", "last", "passed")
            ]
        return found

    def traits(self, action):
        move = self.encoding.moves[action]
        if not move.size:
            return {"no_cards": ((move.kind == "decree") + move.decree,), "unused": (0,)}
        rank, size = move.rank, move.size
        if rank < JOKER:
            rank = 12 - rank if self.mirrored else rank + 13 - self.ranks
        rest = [*self.held, 0]
        rest[rank] -= size - move.jokers
        above, below = self.grades(rank, size)
        matches = [*self.top, 0][rank] > 0
        clears = move.rank in self.clearing or (move.rank == TWO and self.twos_clear)
        clears = clears or (self.quads_clear and matches * self.number("run") + size >= 4)
        turns = move.rank in self.turning()
        matches = matches or move.rank in self.ranks_that("skip")
        social = move.rank == FOUR and self.social
        cheaper = sum(self.legal_whole[r] and self.held[r] == size for r in range(rank))
        safe = any(n and not self.forbidden[r] for r, n in enumerate(rest))
        return {
            **({"gift": (rank,)} if self.giving else {"set": (4 * rank + size - 1,)}),
            "weaker": (size - 1, rest[rank], sum(map(bool, self.held[:rank]))),
            "above": (size - 1, rest[rank] > 0, above),
            "below": (size - 1, below),
            "cheaper": (size - 1, rest[rank] > 0, cheaper),
            "stronger": (size - 1, sum(map(bool, self.held[rank + 1 :]))),
            "effect": (self.revolutions and size == 4, matches, turns, social, clears),
            "ending": (move.jokers, self.forbidden[rank], sum(map(bool, rest)), not safe),
            "suit": (max(move.suits.bit_length() - 1, 0),),
        }


def count(cards, rank):
    return sum(r == rank for r, _ in cards)


def in_sequences(cards):
    """The cards of each run of three in which two are alone in their rank."""
    runs = [{(rank + n, suit) for n in range(3)} for rank, suit in cards]
    return set().union(
        *(run for run in runs if run <= cards and sum(count(cards, r) == 1 for r, _ in run) >= 2)
    )


def plan(cards, sequences, sure):
    """How many plays the cards take, and how many of those can be beaten."""
    runs = in_sequences(cards) if sequences else set()
    laid = sum((rank - 1, suit) not in runs for rank, suit in runs)
    sets = {(rank, count(cards - runs, rank)) for rank, _ in cards - runs}
    return len(sets) + laid, sum(not sure(*one) for one in sets) + laid


def answers(cards, move, locks, downwards, longest=13):
    """The lowest rank of each way to beat a move with one of its own kind and size."""
    suits = [suit for suit in range(4) if move.suits >> suit & 1]
    ranks = range(move.rank - move.length + 1) if downwards else range(move.rank + move.length, 13)
    if move.kind == "sequence":
        length, possible = min(move.size, 4), suits if locks else range(4)
        return [
            r for r in ranks for s in possible if all((r + n, s) in cards for n in range(length))
        ]
    if locks:
        return [r for r in ranks if all((r, suit) in cards for suit in suits)]
    return [r for r in ranks for _ in range(min(count(cards, r), longest) - min(move.size, 4) + 1)]


class Suited(Position):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.hand, self.unseen = self.held("hand"), self.held("unseen")
        self.longest, self.sequences = max(self.cards[1:]), self.number("rule_sequences")
        self.runs = in_sequences(self.hand) if self.sequences else set()
        self.clearing = self.ranks_that("clear", "burn") + [TWO] * self.twos_clear
        self.joker_on_top = self.counts("to_beat") == [0] * 13 + [1]
        self.plays, self.beatable = plan(self.hand, self.sequences, self.sure)

    def held(self, name):
        return {divmod(card, 4) for card in range(52) if self.fields[name][card]}

    def sure(self, rank, size):
        stronger = range(rank) if self.mirrored else range(rank + 1, 13)
        beaten = size <= self.longest and any(count(self.unseen, r) >= size for r in stronger)
        return rank in self.clearing or not (beaten or rank in self.ranks_that("lower"))

    def inputs(self):
        order, marks = self.by_strength(range(13)), (*range(1, 10), 11, 14)
        on_top = [order.index(rank) + 1 for rank, _ in self.held("to_beat")]
        others = [seat for seat in range(1, 8) if self.cards[seat]]
        found = {
            name: [int((r, s) in self.held(name)) for r in order for s in range(4)]
            + self.fields[name][52:]
            for name in ("hand", "unseen")
        }
        found |= {
            "sets": as_sets(count(self.hand, r) for r in order),
            "unseen_sets": as_sets(min(count(self.unseen, r), self.longest) for r in order),
            "in_sequences": [count(self.runs, r) for r in order],
            "sure_sets": [
                sum(self.sure(r, n + 1) for n in range(count(self.hand, r))) for r in order
            ],
            "gave": self.by_strength(self.counts("gave")),
            "to_beat_strength": at_least(14 if self.joker_on_top else max(on_top, default=0), 14),
            "to_beat_size": at_least(sum(self.counts("to_beat")), 5),
            "to_beat_sequence": [int(sum(self.fields["to_beat_ranks"]) > 1)],
            "to_beat_suits": self.between("to_beat_suits", "locked"),
            "phase_and_order": self.between("phase", "jack_back"),
            "plays": at_least(self.plays, 10),
            "beatable_plays": at_least(self.beatable, 8),
            "sure_plays": at_least(self.plays - self.beatable, 4),
            "shortest_hand": at_least(self.shortest(), marks),
            "not_passed": at_least(sum(not self.fields["passed"][seat] for seat in others), 7),
            "still_in": at_least(len(others), 7),
            "switches": self.between("rule_draw", "rule_later"),
            "suit_switches": self.between("rule_must_open", "rule_jokers_beyond"),
            "stalling": at_least(self.number("passes"), (8, 16)),
        }
        for seat in self.seats:
            played = self.fields["played_cards"][53 * seat :]
            found[f"cards_{seat}"] = at_least(self.cards[seat], marks)
            found[f"standing_{seat}"] = [self.fields[name][seat] for name in ("passed", "owner")]
            found[f"title_{seat}"] = self.title(seat)
            found[f"played_{seat}"] = [sum(played[4 * r : 4 * r + 4]) for r in order]
        return found

    def traits(self, action):
        move = move_table(True)[action]
        if not move.size:
            return {"no_cards": ((move.kind == "decree") + move.decree,), "unused": (0,)}
        cards = {divmod(card, 4) for card in range(52) if move.cards >> card & 1}
        rest, sequence = self.hand - cards, move.kind == "sequence"
        covered = range(move.rank, move.rank + move.length)
        kind = 3 if sequence else min(move.size, 3) - 1
        shape = 1 + min(move.size, 5) if sequence else min(move.size, 4) - 1
        strength = 13 - covered[-1] if self.mirrored and move.rank < JOKER else move.rank + 1

        revolts = bool(self.revolutions) and move.size >= 4 + sequence
        own_ranks = [rank for rank in covered if rank < JOKER or not sequence]
        turns = revolts != any(rank in self.turning() for rank in own_ranks)
        clears = (
            any(r in own_ranks for r in self.clearing) or self.joker_on_top
        ) and not self.giving
        on_top = sum(flag << suit for suit, flag in enumerate(self.fields["to_beat_suits"]))
        locks = self.number("rule_suit_lock") and 0 < move.suits == on_top
        keepsakes = (
            {(0, 3)} if self.number("rule_spade_three") and self.fields["unseen"][52] else set()
        )
        keepsakes |= {divmod(self.number("rule_holder_card") - 1, 4)} if self.giving else set()

        downwards = self.mirrored != turns and move.rank < JOKER
        theirs = [] if clears else answers(self.unseen, move, locks, downwards, self.longest)
        ours = [] if clears else answers(rest, move, locks, downwards)
        # Where both have the best rank, the suits or the counts decide, and that is not repeated
        # here.
        best = ours and (min if downwards else max)(ours + theirs)
        has_best = None if ours and best in ours and best in theirs else bool(ours) and best in ours

        plays, beatable = plan(rest, self.sequences, self.sure)
        left = sorted({13 - rank if self.mirrored else rank + 1 for rank, _ in rest})
        around = [
            len({r for r, _ in rest if r < move.rank}),
            len({r for r, _ in rest if r > covered[-1]}),
        ]
        lean = sum((r > 6) - (r < 6) for r, _ in rest) * (-1 if self.mirrored else 1)
        return {
            **({"gift": (strength,)} if self.giving else {"play": (shape, strength)}),
            "saving": (kind, move.jokers, max(self.plays - plays + 1, 0)),
            "plays_left": (plays, beatable, not theirs),
            "threats": (kind, self.fields["unseen"][52] and not clears, grade(len(theirs))),
            "effect": (
                self.fields["hand"][52] > move.jokers,
                bool(cards & keepsakes),
                turns,
                locks,
                clears,
            ),
            "retaking": (kind, locks, bool(ours), has_best),
            "ranks_around": (kind, *(around[::-1] if self.mirrored else around)),
            "breaking": (kind, sum(r in covered for r, _ in rest), bool(cards & self.runs)),
            "balance": (min(max(4 + lean, 0), 7) if turns else 8,),
            "weakest_left": (left[0] if left else 0,),
            "strongest_left": (left[-1] if left else 0,),
        }


BY_VERSION = (Strength, General, Suited)
