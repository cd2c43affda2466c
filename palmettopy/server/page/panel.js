// The dialog that explains one topic. It has a history entry, so that the browser's Back button closes it.

import { fetchJson, server } from "./api.js";
import { createElement, getElement, isFocusLost, renderChips, setChildren } from "./dom.js";
import { loadDiagnosis, loadPassages } from "./evidence.js";
import { createReplacementRow, createSpellingRow, createSummary, createWordTable } from "./explanation.js";
import { createVerdictBadge, describeMeasure } from "./formatting.js";
import { createHeatMap } from "./heat-map.js";
import { getDisplayedModel, result } from "./scoring.js";
import { getSelectableMeasures, sortTopicIndices } from "./topic-table.js";

const dialog = getElement("panel");
let requestController;

// Returns the current history entry's { topicIndex, measure }, or undefined if its panel is closed.
const getPanelState = () => history.state?.panel;

dialog.onclick = ({ target }) => {
  if (target === dialog) dialog.close();
};
dialog.onclose = () => {
  if (dialog.open) return;
  requestController?.abort();
  // The browser cannot restore the focus if the table has been rendered again since the dialog opened.
  if (isFocusLost()) getElement(`topic-${dialog.dataset.topicIndex}`)?.querySelector("button").focus();
  if (getPanelState()) history.back();
};

export function openPanel(topicIndex, measure, actions) {
  history[getPanelState() ? "replaceState" : "pushState"]({ panel: { topicIndex, measure } }, "");
  setChildren(getElement("panel-status"));
  renderPanel(actions);
}

// Opens, updates or closes the dialog to match the current history entry.
export function renderPanel(actions) {
  const model = getDisplayedModel();
  const { topicIndex, measure: requestedMeasure } = getPanelState() ?? {};
  const topic = model?.topics[topicIndex];
  if (!topic) return dialog.close();
  const measures = getSelectableMeasures(model);
  const measure = measures.includes(requestedMeasure) ? requestedMeasure : measures[0];

  const topicIndices = sortTopicIndices(model);
  const openNeighbor = (offset) =>
    openPanel(topicIndices.at((topicIndices.indexOf(topicIndex) + offset) % topicIndices.length), measure, actions);
  getElement("previous").onclick = () => openNeighbor(-1);
  getElement("next").onclick = () => openNeighbor(1);
  const radioButtons = measures.map((name) => ({
    type: "radio",
    name: "measure",
    label: name,
    checked: name === measure,
    onchange: () => openPanel(topicIndex, name, actions),
  }));
  renderChips(getElement("panel-measures"), radioButtons);
  setChildren(getElement("panel-title"), `Topic ${topic.id} `, createVerdictBadge(topic.review.verdict));
  setChildren(getElement("measure-description"), describeMeasure(server.guide.measures[measure]));
  dialog.dataset.topicIndex = topicIndex;
  if (!dialog.open) {
    renderContent("Working…");
    dialog.showModal();
  }

  const { compat, min_count, lemmatize, phrase_separator, stemmed, where } = result.request;
  const lookupOptions = { lemmatize, phrase_separator, stemmed, where };
  // If the verdict's measure has no column, it is explained with the settings that the verdict used.
  const modeOptions = measure in model.mean ? { compat, min_count } : { compat: "palmettopy" };
  const options = { measure, ...modeOptions, ...lookupOptions };
  const replaceWord = (oldWord, newWord) => actions.replaceWord(topicIndex, oldWord, newWord);
  requestController?.abort();
  requestController = new AbortController();
  const { signal } = requestController;
  loadExplanation({ words: topic.words, ...options }, signal, topic, replaceWord, actions.setOption);
  loadDiagnosis(model, topicIndex, options, signal, (otherIndex) => openPanel(otherIndex, measure, actions));
  loadPassages({ words: topic.words, ...lookupOptions }, signal);
}

function renderContent(summary, suggestions, details) {
  setChildren(getElement("summary"), summary);
  setChildren(getElement("suggestions"), suggestions);
  setChildren(getElement("details"), details);
  if (dialog.open && isFocusLost()) getElement("close").focus({ preventScroll: true });
}

async function loadExplanation(request, signal, topic, replaceWord, setOption) {
  dialog.ariaBusy = "true";
  try {
    const explanation = await fetchJson("api/explain", request, signal);
    if (explanation.dominated_by_minimum) explanation.weakest_place = null;
    // The search for replacements is slower, so it is a second request.
    const placeholder =
      explanation.weakest_place !== null && createElement("p", { className: "row muted" }, "Looking for better words…");
    renderContent(
      createSummary(explanation, setOption),
      [createSpellingRow(explanation, replaceWord), placeholder],
      [createHeatMap(explanation, topic), createWordTable(explanation, topic)],
    );
    if (placeholder) loadReplacements(request, signal, placeholder, replaceWord);
  } catch (error) {
    if (signal.aborted) return;
    renderContent(error.message);
  }
  dialog.ariaBusy = "false";
}

async function loadReplacements(request, signal, placeholder, replaceWord) {
  try {
    const explanation = await fetchJson("api/explain", { ...request, suggest: true }, signal);
    if (explanation.suggestions.length) placeholder.replaceWith(createReplacementRow(explanation, replaceWord));
    else setChildren(placeholder, "No better word was found.");
  } catch (error) {
    if (!signal.aborted) setChildren(placeholder, error.message);
  }
}
