// The results section (its header, notes and tables) and the guide to the measures.

import { server } from "./api.js";
import { renderComparison } from "./comparison.js";
import { createBold, createElement, createWord, getElement, setChildren } from "./dom.js";
import { createVerdictBadge, describeMeasure, formatCount, formatInteger, getBaseName } from "./formatting.js";
import { translateMessage } from "./messages.js";
import { describeTable, hasVerdicts, renderTopicTable } from "./topic-table.js";

// Renders a `response` of /api/compare, with the topics of `model`. Falsy `warnings` are skipped.
export function renderResults(response, model, warnings, actions) {
  const { conventions, measures, verdict_measure: verdictMeasure } = server.guide;
  const mode = conventions[response.compat];
  const isComparison = response.models.length > 1;
  const title = isComparison ? formatCount(response.models.length, "model") : formatCount(model.topics.length, "topic");
  setChildren(getElement("results-title"), title);
  const hasMixedModes = response.compat !== "palmettopy" && hasVerdicts(model);
  setChildren(
    getElement("provenance"),
    ["Compatibility mode ", createBold(mode.tool)],
    hasMixedModes && ` (${verdictMeasure in model.mean ? `${verdictMeasure} and ` : ""}the verdicts are palmettopy's)`,
    ` on ${getBaseName(response.index)}`,
    response.where && [
      `: ${formatInteger(response.index_documents)} of ${formatCount(server.documents, "document")}, where `,
      createBold(createWord(response.where)),
    ],
  );
  const notes = [...warnings, ...response.notes, response.caution].filter(Boolean);
  setChildren(
    getElement("notes"),
    notes.map((note) => createElement("li", {}, translateMessage(note, actions.setOption))),
  );

  getElement("comparison").hidden = !isComparison;
  getElement("models-csv").hidden = !isComparison;
  if (isComparison) renderComparison(response, model, actions.selectModel);
  setChildren(getElement("verdict-counts"), isComparison && createBold(model.name), createVerdictCounts(model));
  getElement("recommendation").hidden = !hasVerdicts(model);
  setChildren(
    getElement("recommendation"),
    createBold(`Trust ${verdictMeasure} most.`),
    ` ${measures[verdictMeasure].use} Use the others to match a paper.`,
  );
  renderTopicTable(model, actions);
  setChildren(getElement("legend"), describeTable(model, mode, response.measures));
}

function createVerdictCounts(model) {
  const topicsByVerdict = Map.groupBy(model.topics, (topic) => topic.review.verdict);
  return server.guide.bands
    .filter(({ verdict }) => topicsByVerdict.has(verdict))
    .map(({ verdict }) =>
      createVerdictBadge(verdict, `${formatInteger(topicsByVerdict.get(verdict).length)} ${verdict}`),
    );
}

export function renderGuide() {
  const { bands, measures, verdict_measure: verdictMeasure } = server.guide;
  const createEntry = (term, definition) => [createElement("dt", {}, term), createElement("dd", {}, definition)];
  const bandEntries = bands.map(({ verdict, least, meaning }, index) => {
    const bounds = [least > 0 && `at least ${least}`, index > 0 && `under ${bands[index - 1].least}`].filter(Boolean);
    return createEntry(createVerdictBadge(verdict), `${verdictMeasure} is ${bounds.join(" and ")}. ${meaning}`);
  });
  const measureEntries = Object.entries(measures).map(([name, description]) =>
    createEntry(createBold(name), describeMeasure(description)),
  );
  setChildren(getElement("bands"), bandEntries);
  setChildren(getElement("descriptions"), measureEntries);
  getElement("guide").hidden = false;
}
