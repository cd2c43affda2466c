// The parts of the panel that display a response of /api/explain: its summary, its suggestions and its table of words.

import { createBold, createButton, createColumnHeader, createElement, createWord } from "./dom.js";
import { createSpellingButton, createTopicWord, formatDecimal, formatInteger } from "./formatting.js";

export const createSummary = (explanation, setOption) => [
  explanation.headline,
  explanation.dominated_by_minimum && [" ", createButton("Score without a minimum", () => setOption("min_count", "0"))],
];

const createSuggestionRow = (label, buttons) =>
  buttons.length > 0 &&
  createElement("p", { className: "row" }, createElement("span", { className: "muted" }, label), buttons);

// Its buttons call `replaceWord` with a word of the topic and a more likely spelling.
export function createSpellingRow(explanation, replaceWord) {
  const buttons = Object.entries(explanation.close_terms).flatMap(([oldWord, spellings]) =>
    spellings
      .filter((newWord) => !explanation.words.includes(newWord))
      .map((newWord) => createSpellingButton(oldWord, newWord, () => replaceWord(oldWord, newWord))),
  );
  return createSuggestionRow("Spelling", buttons);
}

// Its buttons call `replaceWord` with the weakest word and one that fits the topic better.
export function createReplacementRow({ suggestions, weakest, measure }, replaceWord) {
  const buttons = suggestions.map(({ word, score }) => {
    const label = [createWord(word), " ", createElement("small", {}, formatDecimal(score))];
    const title = `With ${word} instead of ${weakest}, ${measure} is ${formatDecimal(score)}`;
    return createButton(label, () => replaceWord(weakest, word), { className: "suggestion", title });
  });
  return createSuggestionRow(["Instead of ", createBold(createWord(weakest))], buttons);
}

export function createWordTable(explanation, topic) {
  const rows = explanation.without.map((scoreWithout, index) => {
    const change = scoreWithout === null || explanation.score === null ? null : scoreWithout - explanation.score;
    const remarks = createElement("small", { className: "muted" }, explanation.remarks[index]);
    const values = [
      formatInteger(explanation.documents[index]),
      formatDecimal(scoreWithout),
      (change > 0 ? "+" : "") + formatDecimal(change),
    ];
    return createElement(
      "tr",
      { className: index === explanation.weakest_place ? "weakest" : "" },
      createElement("th", { scope: "row" }, createTopicWord(topic, index), " ", remarks),
      values.map((value) => createElement("td", {}, value)),
    );
  });
  const header = createElement(
    "tr",
    {},
    ["Word", "Docu\u00adments", "Score without", "Change"].map(createColumnHeader),
  );
  return createElement(
    "table",
    { className: "words" },
    createElement("thead", {}, header),
    createElement("tbody", {}, rows),
  );
}
