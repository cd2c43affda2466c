// The table of models with their means and intervals, and the sentence on which model leads and by how much.

import { createBold, createButton, createColumnHeader, createElement, createLabeledCell } from "./dom.js";
import { getElement, preserveFocus, renderSelect, setChildren } from "./dom.js";
import { createMeanScore, describeMarks, formatDecimal, formatList } from "./formatting.js";
import { state } from "./state.js";

const METRICS = ["diversity", "coverage"];

// `selectModel` is called with the index of the model whose row was clicked.
export function renderComparison(response, displayedModel, selectModel) {
  const measures = Object.keys(displayedModel.mean);
  const rows = response.models.map((model, modelIndex) => {
    const nameButton = createButton(model.name, null, {
      className: "topic",
      ariaPressed: String(model === displayedModel),
    });
    return createElement(
      "tr",
      { onclick: () => selectModel(modelIndex) },
      createElement("th", { scope: "row" }, nameButton),
      measures.map((measure) => createMeanCell(response, model, measure)),
      createLabeledCell("topics", String(model.topics.length)),
      METRICS.map((metric) => createLabeledCell(metric, formatDecimal(model[metric], 2))),
    );
  });
  const header = createElement("tr", {}, ["Model", ...measures, "topics", ...METRICS].map(createColumnHeader));
  const table = getElement("means");
  preserveFocus(table, () => setChildren(table, createElement("thead", {}, header), createElement("tbody", {}, rows)));

  const leadMeasure = measures.includes(state.leadMeasure) ? state.leadMeasure : measures[0];
  renderSelect(getElement("lead-measure"), measures, leadMeasure);
  setChildren(getElement("lead"), describeLead(response, leadMeasure));
  setChildren(
    getElement("means-legend"),
    "Under each mean is its 95% bootstrap interval over topics, and the highest mean is bold. Diversity is the ",
    "fraction of a model's words that are distinct, and coverage the fraction that is in the index. ",
    describeMarks(response.models.flatMap((model) => model.topics)),
    "Select a model to see its topics.",
  );
}

function createMeanCell({ models, leads }, model, measure) {
  const cell = createLabeledCell(measure, createMeanScore(model, measure));
  cell.classList.toggle("best", leads[measure]?.model === model.name);
  const [low, high] = model.interval[measure];
  if (low === null) return cell;
  const bounds = models.flatMap(({ interval }) => interval[measure]).filter((bound) => bound !== null);
  const axisStart = Math.min(...bounds);
  const axisLength = Math.max(...bounds) - axisStart || 1;
  const bar = createElement("span", { className: "interval" });
  bar.style.setProperty("--from", (low - axisStart) / axisLength);
  bar.style.setProperty("--to", (high - axisStart) / axisLength);
  cell.append(bar, createElement("small", {}, `${formatDecimal(low, 2)}\u00a0to ${formatDecimal(high, 2)}`));
  return cell;
}

// The server decides whether a lead is clear: a clear one has no `caveat`.
function describeLead({ models, leads }, measure) {
  if (!leads[measure]) return `No model leads under ${measure}: the highest means are tied or missing.`;
  const { model: leader, caveat, runner_up: runnerUp, difference, interval } = leads[measure];
  const formatMean = (modelName) => formatDecimal(models.find(({ name }) => name === modelName).mean[measure]);
  const disagreeingMeasures = Object.keys(leads).filter((other) => leads[other].model !== leader);
  return [
    caveat
      ? [createBold("No model is clearly better."), ` ${leader} has the highest mean ${measure}, but ${caveat}.`]
      : [createBold(`${leader} is more coherent`), ` under ${measure}.`],
    ` Its mean is ${formatMean(leader)}, against ${formatMean(runnerUp)} for ${runnerUp}`,
    models.length > 2 && ", which is second",
    `: a difference of ${formatDecimal(difference)}`,
    interval[0] !== null && ` (95% interval ${formatDecimal(interval[0])} to ${formatDecimal(interval[1])})`,
    ".",
    disagreeingMeasures.length > 0 && ` Another model has the highest mean under ${formatList(disagreeingMeasures)}.`,
  ];
}
