"""Made-up text with the look of a language: its letters, word lengths, capitals and punctuation."""

import random
from dataclasses import dataclass
from functools import cache

VOCABULARY_WORDS = 220


@dataclass(frozen=True)
class Language:
    name: str
    consonants: str  # repeated by how common they are
    vowels: str
    particles: str = ""
    capitals: float = 0.03  # share of words that start with one, within a sentence
    stop: str = "."
    comma: str = ","
    figure: str = "Figure FIGURE Fig. Chart Plate Exhibit"
    table: str = "Table TABLE Tab."
    spaced: bool = True
    right_to_left: bool = False


def _common_hanzi() -> str:
    return "".join(bytes([row, cell]).decode("gb2312") for row in range(0xB0, 0xD7) for cell in range(0xA1, 0xFF, 7))


LANGUAGES = {
    language.name: language
    for language in (
        Language("english", "ttttnnnsssrrrhhlldddccmmffppgwybvk", "eeeeaaaoooiiiu", "the of and to in a is for that"),
        Language(
            "german",
            "nnnnnrrrsssttdddhhllccggmmbwfkzv",
            "eeeeeiiiaauuo",
            "der die und in den zu das von",
            0.25,
            figure="Abb. Abbildung Fig. Tafel",
            table="Tabelle Tab.",
        ),
        Language(
            "french", "ssssnnnrrrtttlllddccmmppvqfbg", "eeeeaaiiiuuoo", "de la le et les des en un", table="Tableau"
        ),
        Language(
            "russian", "нннтттссррввллккмдпзбгч", "оооееааииуыя", "и в не на с что", figure="Рис.", table="Таблица"
        ),
        Language("chinese", _common_hanzi(), "", "的 一 是 在 了 和 中", 0, "。", "，", "图", "表", spaced=False),
        Language(
            "arabic", "للممننبترسعفقكهدحجش", "اااويي", "في من على أن", 0, ".", "،", "شكل", "جدول", right_to_left=True
        ),
        Language("hebrew", "ללממררבתשנדקכעחפס", "יוהא", "של את על", 0, figure="איור", table="טבלה", right_to_left=True),
        Language("bengali", "ররককননবতমসলপদযহজগ", "ােিাুীো", "এই ও না করে", 0, "।", figure="চিত্র", table="সারণি"),
        Language("hindi", "ररककननसतमहलपदयवजग", "ाेिाुीो", "के है में की", 0, "।", figure="चित्र", table="तालिका"),
    )
}


@cache
def vocabulary(language: Language) -> list[str]:
    if not language.spaced:
        return language.particles.split() * 6 + list(language.consonants)
    rng = random.Random(language.name)
    words = []
    for _ in range(VOCABULARY_WORDS):
        syllables = [
            rng.choice(language.consonants) + rng.choice(language.vowels) + rng.choice(["", *language.consonants[::2]])
            for _ in range(rng.choice([1, 1, 1, 2, 2, 2, 3, 3, 4]))
        ]
        words.append("".join(syllables))
    return language.particles.split() * 12 + words


class Prose:
    def __init__(self, rng: random.Random, language: Language) -> None:
        self.rng, self.language = rng, language
        self.vocabulary = vocabulary(language)
        self.common = self.vocabulary[:: rng.randint(5, 9)]  # few words take capitals or commas, to save on drawing

    def words(self, count: int) -> list[str]:
        return self.rng.choices(self.vocabulary, k=count if self.language.spaced else round(count * 1.8))

    def phrase(self, count: int, case: str = "sentence") -> list[str]:
        """A heading or a label, in `sentence`, `title` or `upper` case."""
        words = self.words(count)
        if case == "upper":
            return [word.upper() for word in words]
        return [
            word.capitalize() if at == 0 or (case == "title" and word[3:]) else word for at, word in enumerate(words)
        ]

    def sentences(self, count: int, ending: str | None = None) -> list[str]:
        """About `count` words of running text."""
        rng, language = self.rng, self.language
        words = self.words(max(count, 1))
        starts = True
        for at, word in enumerate(words):
            draw = rng.random()
            if starts or draw < language.capitals:
                word = rng.choice(self.common).capitalize()
            starts = draw > 0.94
            if at == len(words) - 1:
                word += language.stop if ending is None else ending
            elif draw > 0.87:
                word = (word if at == 0 else rng.choice(self.common)) + (language.stop if starts else language.comma)
            elif 0.85 < draw < 0.865 and at:
                word = rng.choice(["({})", "{}", "[{}]", "{}%", "19{}"]).format(rng.randint(10, 30))
            words[at] = word
        return words

    def number(self, digits: int, form: str) -> str:
        value = self.rng.random() * 10 ** self.rng.randint(max(digits - 1, 0), digits)
        return form.format(value)
