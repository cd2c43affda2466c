// The update cycle. An event handler changes the state, and then `updatePage` renders it and scores the form.

import { fetchJson, fetchServerInfo, server } from "./api.js";
import { createBold, createButton, getElement, isFocusLost, setChildren } from "./dom.js";
import { findOptionField, getFieldLabel, renderForm, renderServerInfo } from "./form.js";
import { renderGroups } from "./groups.js";
import { loadLink, updateAddressBar } from "./links.js";
import { translateMessage } from "./messages.js";
import { openPanel, renderPanel } from "./panel.js";
import { renderGuide, renderResults } from "./results.js";
import { getDisplayedIndex, getDisplayedModel, pointerReleased, renderProgress, result, scoreForm } from "./scoring.js";
import { MODEL_OPTIONS, getModelName, saveState, state } from "./state.js";
import { commitStep, undoStep } from "./undo.js";

let isStateSaved = true;
let linkFingerprint;
let renderedInputs;

// Wraps an event handler so that its error is displayed, in the panel if that is open.
export const withErrorDisplay =
  (handler) =>
  async (...args) => {
    try {
      return await handler(...args);
    } catch (error) {
      setChildren(getElement("status"));
      const container = getElement(getElement("panel").open ? "panel-status" : "error");
      setChildren(container, translateMessage(error.message, actions.setOption)).scrollIntoView({ block: "nearest" });
    }
  };

// Wraps a function that changes the state into an event handler that also updates the page.
export const withUpdate = (changeState) =>
  withErrorDisplay(async (...args) => {
    await changeState(...args);
    return updatePage();
  });

// As `withUpdate`, and then scrolls the first row of the results into view.
export const withUpdateAndScroll =
  (changeState) =>
  async (...args) => {
    if (!(await withUpdate(changeState)(...args)) || !result) return;
    const firstRow = document.querySelector(result.modelIds.length > 1 ? "#means tbody tr" : "#scores tbody tr");
    if (firstRow.getBoundingClientRect().bottom <= innerHeight) return;
    getElement("results").scrollIntoView();
    firstRow.scrollIntoView({ block: "nearest" });
  };

export async function ensureConnected() {
  if (server.guide) return;
  await fetchServerInfo();
  renderServerInfo();
  renderGuide();
}

// Renders and saves the state without scoring it, as after a keystroke.
export function renderState() {
  renderForm();
  isStateSaved = saveState();
  if (server.guide) renderProgress();
}

function renderResultsIfChanged() {
  renderGroups(actions);
  const isOtherIndex = linkFingerprint && linkFingerprint !== server.fingerprint;
  const warnings = [
    !isStateSaved && "These topics are too large for the browser to keep, so a reload would lose them.",
    isOtherIndex && "The link was made on another index, so its author saw other scores.",
  ];
  const inputs = [getDisplayedModel(), state.order, state.by, state.leadMeasure, ...warnings];
  if (renderedInputs?.every((input, index) => input === inputs[index])) return;
  renderedInputs = inputs;
  setChildren(getElement("link-status"));
  if (result) renderResults(result.response, getDisplayedModel(), warnings, actions);
  renderPanel(actions);
}

// Resolves to whether the displayed scores match the form.
export async function updatePage() {
  // A press on the results blurs the field being edited, which triggers this update.
  await pointerReleased;
  const hadFocus = !isFocusLost();
  renderState();
  await ensureConnected();
  renderForm();
  updateAddressBar();
  setChildren(getElement("error"));
  setChildren(getElement("panel-status"));
  if (result) renderResultsIfChanged();
  try {
    const isScored = await scoreForm();
    if (isScored) renderResultsIfChanged();
    return isScored;
  } finally {
    if (hadFocus && isFocusLost())
      getElement(getElement("panel").open ? "close" : "score").focus({ preventScroll: true });
  }
}

// Scores any pending change, and resolves to whether there is a result to act on. After an error that is the previous
// result, which is still displayed.
export const ensureScored = async () => (await withErrorDisplay(updatePage)()) !== false && Boolean(result);

export const followLink = withUpdateAndScroll(async () => {
  linkFingerprint = await loadLink();
});

// The callbacks of the results and of the panel.
export const actions = {
  // A per-model option applies to the model that `message` starts with, or else to the current one.
  setOption: withUpdate((name, value, message = "") => {
    const modelId = Object.keys(state.models).find((id) => message.startsWith(`${getModelName(id)}:`)) ?? state.current;
    const path = MODEL_OPTIONS.includes(name) ? ["models", modelId, name] : ["options", name];
    commitStep(`setting ${getFieldLabel(findOptionField(name))}`, [[path, value]]);
  }),

  selectModel: withUpdate((modelIndex) => {
    const modelId = result.modelIds[modelIndex];
    if (modelId in state.models) state.current = modelId;
  }),

  // Sets `order`, `by`, `leadMeasure` or `groupMeasure`, which do not change the form's request.
  setView(changes) {
    Object.assign(state, changes);
    renderState();
    updateAddressBar();
    renderResultsIfChanged();
  },

  async explainTopic(topicIndex, measure) {
    const getTopicKeys = () => getDisplayedModel().topics.map((topic) => String(topic.words));
    const key = getTopicKeys()[topicIndex];
    if (!(await ensureScored())) return;
    // A pending edit of the text may have moved the topic.
    const keys = getTopicKeys();
    const hasMoved = keys[topicIndex] !== key && keys.includes(key);
    openPanel(hasMoved ? keys.indexOf(key) : Math.min(topicIndex, keys.length - 1), measure, actions);
  },

  replaceWord: withErrorDisplay(async (topicIndex, oldWord, newWord) => {
    const modelId = result.modelIds[getDisplayedIndex()];
    const { name, ...source } = result.request.models[getDisplayedIndex()];
    const { text } = await fetchJson("api/replace", { ...source, topic: topicIndex, old: oldWord, new: newWord });
    if (state.models[modelId]?.text !== source.text)
      throw new Error("The topics have changed since they were scored. Score them first.");
    commitStep(`${oldWord} → ${newWord}`, [[["models", modelId, "text"], text]]);
    await updatePage();
    if (!getElement("panel").open) return;
    const undoButton = createButton("Undo", withUpdate(undoStep));
    setChildren(
      getElement("panel-status"),
      "Replaced ",
      createBold(oldWord),
      " with ",
      createBold(newWord),
      ". ",
      undoButton,
    );
    undoButton.focus({ preventScroll: true });
  }),
};
