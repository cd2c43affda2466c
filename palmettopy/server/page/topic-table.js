// The table of one model's topics, with their verdicts and scores.

import { server } from "./api.js";
import { createButton, createColumnHeader, createElement, createLabeledCell } from "./dom.js";
import { getElement, preserveFocus, renderSelect, setChildren } from "./dom.js";
import { createMeanScore, createScore, createSpellingButton, createTopicWord } from "./formatting.js";
import { createVerdictBadge, describeMarks, formatInteger, getWordSeparator, getWordWarning } from "./formatting.js";
import { state } from "./state.js";

const PAGE_SIZE = 200;
const MIN_BAR_FRACTION = 0.04;

export const hasVerdicts = (model) => model.topics.some((topic) => topic.review.verdict);

// Returns the measures by which topics can be sorted and explained. They include the verdict's, even without a column.
export const getSelectableMeasures = (model) => [
  ...new Set([...(hasVerdicts(model) ? [server.guide.verdict_measure] : []), ...Object.keys(model.mean)]),
];

function getSortMeasure(model) {
  const measures = getSelectableMeasures(model);
  return measures.includes(state.by) ? state.by : measures[0];
}

// Returns the topic indices in display order. NaN sorts as the worst score.
export function sortTopicIndices(model) {
  const indices = [...model.topics.keys()];
  if (state.order === "given") return indices;
  const measure = getSortMeasure(model);
  const values = model.topics.map(
    (topic) => (measure in topic.scores ? topic.scores : topic.review)[measure] ?? -Infinity,
  );
  const direction = state.order === "worst" ? 1 : -1;
  return indices.sort((first, second) => direction * (values[first] - values[second]) || 0);
}

export function renderTopicTable(model, actions) {
  const table = getElement("scores");
  const moreButton = getElement("more");
  const measures = Object.keys(model.mean);
  const topicIndices = sortTopicIndices(model);
  const sortMeasure = getSortMeasure(model);
  const barScales = measures.map((measure) => createBarScale(model.topics, measure));
  const body = createElement("tbody");

  function createMeasureHeader(measure) {
    const order = measure === sortMeasure ? state.order : "given";
    const { what, range } = server.guide.measures[measure];
    const sortByMeasure = () => actions.setView({ order: order === "worst" ? "best" : "worst", by: measure });
    const button = createButton(measure, sortByMeasure, { title: `${what} Range: ${range}.` });
    button.dataset.repeatable = "";
    const ariaSort = { worst: "ascending", best: "descending" }[order] ?? null;
    return createElement("th", { scope: "col", ariaSort }, button);
  }

  function createRow(topicIndex) {
    const topic = model.topics[topicIndex];
    const spellingButtons = Object.entries(topic.review.misspelt).map(([oldWord, newWord]) =>
      createSpellingButton(oldWord, newWord, () => actions.replaceWord(topicIndex, oldWord, newWord)),
    );
    const cells = measures.map((measure, column) => {
      const cell = createLabeledCell(measure, createScore(topic.scores[measure], topic.marks[measure]));
      cell.style.setProperty("--fraction", barScales[column](topic.scores[measure]));
      return cell;
    });
    function handleClick({ target }) {
      if (target.closest(".suggestion")) return;
      actions.explainTopic(topicIndex, measures[cells.indexOf(target.closest("td"))] ?? sortMeasure);
    }
    const rowHeader = createElement("th", { scope: "row" }, createTopicButton(topic), spellingButtons);
    return createElement("tr", { id: `topic-${topicIndex}`, onclick: handleClick }, rowHeader, cells);
  }

  function appendRows(count) {
    const rows = topicIndices.slice(body.rows.length, body.rows.length + count).map(createRow);
    body.append(...rows);
    const remainingCount = topicIndices.length - body.rows.length;
    moreButton.hidden = !remainingCount;
    moreButton.textContent = `Show more (${formatInteger(remainingCount)} left)`;
    return rows;
  }

  // Keep as many rows as were displayed, so that replacing a word far down does not collapse the table.
  appendRows(Math.max(PAGE_SIZE, table.tBodies[0]?.rows.length ?? 0));
  moreButton.onclick = () => appendRows(PAGE_SIZE)[0].querySelector("button").focus();
  const header = createElement("tr", {}, createColumnHeader("Verdict and topic"), measures.map(createMeasureHeader));
  const meanCells = measures.map((measure) => createLabeledCell(measure, createMeanScore(model, measure)));
  const footer = createElement("tr", {}, createElement("th", { scope: "row" }, "Mean"), meanCells);
  preserveFocus(table, () =>
    setChildren(table, createElement("thead", {}, header), body, createElement("tfoot", {}, footer)),
  );
  getElement("order").value = state.order;
  getElement("sort-label").hidden = state.order === "given";
  renderSelect(getElement("sort-measure"), getSelectableMeasures(model), sortMeasure);
}

function createTopicButton(topic) {
  const separator = getWordSeparator(topic);
  const words = topic.words.map((_, index) => [index > 0 && separator, createTopicWord(topic, index)]);
  const id = createElement("span", { className: "id" }, topic.id);
  const label = [id, " ", createVerdictBadge(topic.review.verdict), " ", createElement("span", {}, words)];
  return createButton(label, null, { className: "topic" });
}

// Returns a function from a score to its bar's length, as a fraction: min-max scaling over `topics`.
function createBarScale(topics, measure) {
  const values = topics.map((topic) => topic.scores[measure]).filter((value) => value !== null);
  const minimum = Math.min(...values);
  const range = Math.max(...values) - minimum;
  return (value) =>
    value !== null && range > 0 ? MIN_BAR_FRACTION + ((1 - MIN_BAR_FRACTION) * (value - minimum)) / range : 0;
}

export function describeTable({ topics, read_as: readAs }, mode, settingsByMeasure) {
  const windows = Object.entries(settingsByMeasure).flatMap(([measure, { window: size }]) =>
    size ? `${measure} ${size}` : [],
  );
  const unknownWordRule = mode.unknown_words === "are dropped" ? "is left out of its topic" : "counts as never seen";
  const hasMarkedWords = topics.some((topic) => topic.words.some((_, index) => getWordWarning(topic, index)));
  return [
    "Select a topic or a score to see why. Higher is more coherent. ",
    describeMarks(topics),
    hasMarkedWords && [
      createElement("mark", {}, "Marked words"),
      ` are unknown, repeated or look misspelt. An unknown word ${unknownWordRule}, and verdicts ignore repeats. `,
    ],
    topics.length > 1 && "Bars run from a measure's lowest score here to its highest. ",
    topics.some((topic) => Object.values(topic.scores).includes(null)) && "The means leave out NaN. ",
    windows.length > 0 && `Windows, in tokens: ${windows.join(", ")}. `,
    readAs && `Read as ${readAs}.`,
  ];
}
