// The heat map of a topic's word pairs.

import { createElement } from "./dom.js";
import { createTopicWord, formatDecimal, formatInteger } from "./formatting.js";

// With more words, the cells are too small to display their values.
const MAX_LABELED_WORDS = 14;
const GRADIENT_STEPS = 10;

// Pairs under the minimum count have extreme values that would flatten the scale, so it excludes them.
function createColorScale({ words, pair_values: pairValues, under_minimum: underMinimum }) {
  const values = pairValues.flatMap((rowValues, row) =>
    rowValues.filter((value, column) => value !== null && words[row] !== words[column] && !underMinimum[row][column]),
  );
  const minimum = Math.min(...values);
  const maximum = Math.max(...values);
  function getColor(value) {
    // If no value is positive, as with log probabilities, 0 is the best value instead of the neutral one.
    const intensity = maximum > 0 ? value / Math.max(maximum, -minimum) : 1 - value / (minimum || 1);
    const percent = Math.min(100, Math.round(Math.abs(intensity) * 100));
    return `color-mix(in oklab, var(${intensity < 0 ? "--negative" : "--positive"}) ${percent}%, var(--card))`;
  }
  return { minimum, maximum, getColor };
}

export function createHeatMap(explanation, topic) {
  const { words, counts, pair_values: pairValues, under_minimum: underMinimum } = explanation;
  const { minimum, maximum, getColor } = createColorScale(explanation);

  function createHeader(scope, index) {
    const className = index === explanation.weakest_place ? "weakest" : "";
    const label = createElement("div", {}, createTopicWord(topic, index));
    return createElement("th", { scope, className, title: words[index] }, label);
  }

  function createCell(row, column) {
    if (row === column) return createElement("td");
    const value = pairValues[row][column];
    const count = formatInteger(counts[row][column]);
    const title = `${words[row]}, ${words[column]}: ${formatDecimal(value, 5)} (co-occurrences: ${count})`;
    const label = createElement("span", {}, formatDecimal(value, Math.abs(value) < 10 ? 2 : 1));
    const cell = createElement("td", { title }, label);
    if (underMinimum[row][column]) cell.className = "hatched";
    else if (value !== null) cell.style.background = getColor(value);
    return cell;
  }

  const header = createElement(
    "tr",
    {},
    createElement("td"),
    words.map((_, column) => createHeader("col", column)),
  );
  const rows = words.map((_, row) =>
    createElement(
      "tr",
      {},
      createHeader("row", row),
      words.map((_, column) => createCell(row, column)),
    ),
  );
  const className = words.length > MAX_LABELED_WORDS ? "heat-map dense" : "heat-map";
  const table = createElement(
    "table",
    { className },
    createElement("thead", {}, header),
    createElement("tbody", {}, rows),
  );

  const gradient = createElement("span", { className: "gradient" });
  const colorStops = Array.from({ length: GRADIENT_STEPS + 1 }, (_, step) =>
    getColor(minimum + ((maximum - minimum) * step) / GRADIENT_STEPS),
  );
  gradient.style.background = `linear-gradient(to right, ${colorStops})`;
  const hatchMeaning = `under the minimum count of ${formatInteger(explanation.settings.min_count)}, so counted as 0`;
  const legend = [
    minimum < maximum && createElement("span", {}, formatDecimal(minimum, 2), gradient, formatDecimal(maximum, 2)),
    table.querySelector(".hatched") &&
      createElement("span", {}, createElement("span", { className: "swatch hatched" }), hatchMeaning),
  ];
  const scrollerProperties = { className: "scroller", tabIndex: 0, role: "group", ariaLabel: "Heat map of word pairs" };
  return createElement(
    "figure",
    {},
    createElement("div", scrollerProperties, table),
    createElement(
      "figcaption",
      { className: "muted" },
      createElement("p", { className: "row" }, legend),
      explanation.caption,
    ),
  );
}
