// Formats numbers, scores, verdicts and topic words for display.

import { createButton, createElement, createWord } from "./dom.js";

const MARK_MEANINGS = { "<": "changed by the minimum count", "?": "changed by an unknown word" };

// Uses a typographic minus sign, and none for a value that rounds to zero. The API sends NaN as null.
export const formatDecimal = (value, digits = 3) =>
  value === null ? "NaN" : value.toFixed(digits).replace("-", Number(value.toFixed(digits)) ? "−" : "");
export const formatInteger = (value) => value.toLocaleString("en");
export const formatCount = (count, noun) => `${formatInteger(count)} ${noun}${count === 1 ? "" : "s"}`;
export const formatList = (items) => new Intl.ListFormat("en-GB").format(items);
export const getBaseName = (path) => path.split(/[\\/]/).pop();
export const getWordSeparator = (topic) => (topic.words.some((word) => word.includes(" ")) ? ", " : " ");
export const describeMeasure = ({ what, range, use }) => `${what} Range: ${range}. ${use}`;

export const createVerdictBadge = (verdict, label = verdict ?? "no verdict") =>
  createElement("span", { className: `badge ${verdict ?? ""}` }, label);

export function createSpellingButton(oldWord, newWord, onclick) {
  const label = [createWord(oldWord), " → ", createWord(newWord)];
  return createButton(label, onclick, { className: "suggestion", title: `Replace ${oldWord} with ${newWord}` });
}

// Returns the reason to highlight the word at `index`, or false.
export function getWordWarning(topic, index) {
  const word = topic.words[index];
  return (
    (topic.unknown.includes(word) && "unknown") ||
    (topic.stop_words.includes(word) && "stop word") ||
    (Object.hasOwn(topic.review.misspelt, word) && "rare, and perhaps misspelt") ||
    (topic.words.indexOf(word) < index && "repeated")
  );
}

export function createTopicWord(topic, index) {
  const word = createWord(topic.words[index]);
  const warning = getWordWarning(topic, index);
  if (!warning) return word;
  const screenReaderText = createElement("span", { className: "visually-hidden" }, ` (${warning})`);
  return createElement("mark", { title: warning }, word, screenReaderText);
}

// `marks` is a string of keys of MARK_MEANINGS.
export function createScore(value, marks = "") {
  const title = [...marks].map((mark) => MARK_MEANINGS[mark]).join("; ");
  const abbreviation = marks && createElement("abbr", { title }, marks);
  return createElement("span", { className: "score" }, formatDecimal(value), abbreviation);
}

// A mean has the marks of all its topics.
export function createMeanScore(model, measure) {
  const isUsed = (mark) => model.topics.some((topic) => topic.marks[measure]?.includes(mark));
  return createScore(model.mean[measure], Object.keys(MARK_MEANINGS).filter(isUsed).join(""));
}

export function describeMarks(topics) {
  const usedMarks = topics.flatMap((topic) => Object.values(topic.marks)).join("");
  return Object.entries(MARK_MEANINGS).map(
    ([mark, meaning]) => usedMarks.includes(mark) && [createElement("abbr", {}, mark), ` means ${meaning}. `],
  );
}
