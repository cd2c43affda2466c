// The table of the displayed model's topics by group of documents. It has its own request, for one measure at a time.

import { fetchJson } from "./api.js";
import { createColumnHeader, createElement, createWord, getElement, renderSelect, setChildren } from "./dom.js";
import { getGroupOptions } from "./form.js";
import { createScore, formatDecimal, getWordSeparator } from "./formatting.js";
import { translateMessage } from "./messages.js";
import { getDisplayedIndex, getDisplayedModel, pointerReleased, result } from "./scoring.js";
import { state } from "./state.js";

// The request in progress or displayed: { model, key, controller }.
let currentJob;

// Returns the body for /api/groups, with all measures of the displayed result.
export function buildGroupRequest() {
  const { models, ...options } = result.request;
  const { name, ...source } = models[getDisplayedIndex()];
  // A comparison may have truncated the topics.
  const topn = models.length > 1 ? result.response.max_topic_length : options.topn;
  return { ...source, ...options, topn, ...getGroupOptions() };
}

// Displays the groups of the current result and settings, and requests them if either has changed.
export async function renderGroups(actions) {
  const section = getElement("groups");
  const model = getDisplayedModel();
  const request = model && buildGroupRequest();
  const measures = request?.measures ?? [];
  const measure = measures.includes(state.groupMeasure) ? state.groupMeasure : measures[0];
  const key = JSON.stringify([getGroupOptions(), measure]);
  if (currentJob?.model === model && currentJob?.key === key) return;
  currentJob?.controller.abort();
  currentJob = { model, key, controller: new AbortController() };
  const { signal } = currentJob.controller;
  section.hidden = !request?.group_by;
  if (section.hidden) return;

  const modelName = result.modelIds.length > 1 ? model.name : "Topics";
  setChildren(getElement("groups-title"), createWord(modelName), " by ", createWord(request.group_by));
  renderSelect(getElement("group-measure"), measures, measure);
  setChildren(getElement("groups-content"), createElement("p", { className: "muted" }, "Scoring each group…"));
  section.ariaBusy = "true";
  const content = await fetchJson("api/groups", { ...request, measures: [measure] }, signal).then(
    (response) => createContent(response, measure, actions),
    (error) => createElement("p", { className: "error" }, translateMessage(error.message, actions.setOption)),
  );
  await pointerReleased;
  if (signal.aborted) return;
  setChildren(getElement("groups-content"), content);
  section.ariaBusy = "false";
}

function createContent(response, measure, actions) {
  const notes = response.notes
    .filter((note) => !result?.response.notes.includes(note))
    .map((note) => createElement("li", {}, translateMessage(note, actions.setOption)));
  const scroller = { className: "scroller card", tabIndex: 0, role: "group", ariaLabel: "Scores by group" };
  return [
    createElement("ul", { className: "notes" }, notes),
    createElement("div", scroller, createTable(response, measure)),
    createElement("p", { className: "muted" }, response.footer.join(" ")),
  ];
}

function createTable({ topics, mean, groups }, measure) {
  function createRow(label, { scores, spread, marks }) {
    const cells = groups.map(({ name }) => {
      const deviation = spread[measure][name];
      const deviationLabel = deviation !== null && createElement("small", {}, ` ± ${formatDecimal(deviation)}`);
      return createElement("td", {}, createScore(scores[measure][name], marks[measure][name]), deviationLabel);
    });
    return createElement("tr", {}, createElement("th", { scope: "row" }, label), cells);
  }

  const headers = groups.map(({ name }) => createColumnHeader(createWord(name)));
  const rows = topics.map((topic) => {
    const words = topic.words.join(getWordSeparator(topic));
    const id = createElement("span", { className: "muted" }, topic.id);
    return createRow(createElement("div", { title: words }, id, " ", createWord(words)), topic);
  });
  return createElement(
    "table",
    {},
    createElement("thead", {}, createElement("tr", {}, createColumnHeader("Topic"), headers)),
    createElement("tbody", {}, rows),
    createElement("tfoot", {}, createRow("Mean", mean)),
  );
}
