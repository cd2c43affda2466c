// The form: renders the state, writes the user's input to it, and builds the scoring request.

import { fetchJson, server } from "./api.js";
import { createElement, createWord, getElement, preserveFocus, renderChips, setChildren } from "./dom.js";
import { formatCount, getBaseName } from "./formatting.js";
import { renameModel } from "./models.js";
import { GROUP_OPTIONS, MODEL_OPTIONS, getCurrentModel, getModelName, hasText, state, undoHistory } from "./state.js";
import { planUndo } from "./undo.js";

const form = getElement("form");
const optionFields = [...form.querySelectorAll("[name]")];

export const findOptionField = (name) => optionFields.find((field) => field.name === name);
export const getFieldLabel = (field) =>
  [...field.labels[0].childNodes].find((node) => node.nodeType === Node.TEXT_NODE).textContent.trim();

const getModeName = () =>
  Object.hasOwn(server.guide.conventions, state.options.compat) ? state.options.compat : server.compat;
const getMode = () => server.guide.conventions[getModeName()];

// Returns the object in the state that holds the option `name`.
const getOptionOwner = (name) => (MODEL_OPTIONS.includes(name) ? getCurrentModel() : state.options);
const getOption = (name) => (name === "compat" ? getModeName() : getOptionOwner(name)[name]);
const isActive = ({ name }) => Boolean(getOption(name)) && (name !== "min_count" || getMode().has_minimum);

// Returns the selected measures that the compatibility mode offers, or its defaults if it offers none of them.
function getMeasures() {
  const { measures, defaults } = getMode();
  const keepOffered = (names) => measures.filter((measure) => names.includes(measure));
  const selected = keepOffered(state.measures ?? defaults);
  return selected.length || !state.measures?.length ? selected : keepOffered(defaults);
}

export const getNonEmptyModelIds = () => Object.keys(state.models).filter((id) => hasText(state.models[id]));

function getRequestValue({ name, type }) {
  const value = getOption(name);
  if (type === "textarea")
    return String(value)
      .split("\n")
      .filter((line) => line.trim());
  return type === "number" ? Number(value) : value;
}

// Returns the API parameters of the active fields whose names satisfy `isSelected`.
function getRequestOptions(isSelected) {
  const fields = optionFields.filter((field) => isActive(field) && isSelected(field.name));
  return Object.fromEntries(fields.map((field) => [field.name, getRequestValue(field)]));
}

export const getGroupOptions = () => getRequestOptions((name) => GROUP_OPTIONS.includes(name));

// Returns the body for /api/compare, with the models of `getNonEmptyModelIds`.
export function buildRequest() {
  const models = getNonEmptyModelIds().map((id) => {
    const { text, topics_format, topics_column } = state.models[id];
    return { name: getModelName(id), text, topics_format: topics_format || null, topics_column: topics_column || null };
  });
  const options = getRequestOptions((name) => ![...MODEL_OPTIONS, ...GROUP_OPTIONS].includes(name));
  return { models, measures: getMeasures(), ...options };
}

// Returns whether all fields are valid, and reveals the first one that is not.
export function validateForm() {
  if (!form.checkValidity()) getElement("options").open = true;
  return form.reportValidity();
}

export function renderServerInfo() {
  const indexName = createElement("b", { title: server.index }, getBaseName(server.index));
  setChildren(getElement("server"), "Index ", indexName, ` · ${formatCount(server.documents, "document")}`);
  const modes = Object.entries(server.guide.conventions).map(([name, { tool }]) => new Option(tool, name));
  setChildren(form.compat, modes);
  const formats = server.topics_formats.map((name) => new Option(name, name));
  setChildren(form.topics_format, new Option("detect", ""), formats);
  const fields = server.fields.map((name) => new Option(name, name));
  setChildren(form.group_by, new Option("no groups", ""), fields);
}

export async function loadFieldValues() {
  const { fields } = await fetchJson("api/fields");
  const entries = Object.entries(fields).map(([name, values]) => [
    createElement("dt", {}, createElement("code", {}, name)),
    createElement("dd", {}, createWord(values)),
  ]);
  setChildren(getElement("field-values"), entries);
}

// Assigning even an equal value would reset the caret and the browser's own undo history.
function setValue(field, value) {
  if (field.type === "checkbox") field.checked = Boolean(value);
  else if (field.value !== value) field.value = value;
}

function renderHistoryButton(id, verb, step) {
  getElement(id).hidden = !step;
  getElement(id).textContent = step ? `${verb} ${step.label}` : verb;
}

export function renderForm() {
  setValue(getElement("text"), getCurrentModel().text);
  setValue(getElement("name"), getCurrentModel().name);
  const modelIds = Object.keys(state.models);
  getElement("models").hidden = modelIds.length === 1;
  const tabs = modelIds.map((id) => ({
    type: "radio",
    name: "model",
    label: getModelName(id),
    value: id,
    checked: id === state.current,
  }));
  renderChips(getElement("tabs"), tabs);
  preserveFocus(getElement("commands"), () => {
    renderHistoryButton("undo", "Undo", planUndo());
    renderHistoryButton("redo", "Redo", undoHistory.redoStack.at(-1));
  });
  if (server.guide) renderOptions();
}

// A link from another index can have settings that this one does not offer. They are displayed, so they can be removed.
function renderSubsetControls() {
  const { where, group_by: groupField } = state.options;
  getElement("subset").hidden = !server.fields.length && where === undefined && groupField === undefined;
  if (groupField && ![...form.group_by.options].some((option) => option.value === String(groupField)))
    form.group_by.add(new Option(groupField, groupField));
  for (const label of form.querySelectorAll("[data-grouping]")) label.hidden = !groupField;
}

function renderOptions() {
  renderSubsetControls();
  for (const field of optionFields) setValue(field, getOption(field.name) ?? "");
  form.min_count.disabled = !getMode().has_minimum;
  const summaries = optionFields
    .filter((field) => isActive(field) && getElement("options").contains(field))
    .map((field) => ` · ${getFieldLabel(field)}${field.checked ? "" : ` ${field.value}`}`);
  setChildren(getElement("active-options"), summaries);
  const selectedMeasures = getMeasures();
  const checkboxes = getMode().measures.map((measure) => ({
    type: "checkbox",
    label: measure,
    title: server.guide.measures[measure].what,
    value: measure,
    checked: selectedMeasures.includes(measure),
  }));
  renderChips(getElement("measures"), checkboxes);
}

// Writes the value of any field except the text area to the state.
export function readField(field) {
  if (field.id === "name") renameModel(field.value);
  else if (field.name === "model") state.current = field.value;
  else if (optionFields.includes(field))
    getOptionOwner(field.name)[field.name] = field.type === "checkbox" ? field.checked : field.value;
  else if (getElement("measures").contains(field))
    state.measures = [...getElement("measures").querySelectorAll(":checked")].map((checkbox) => checkbox.value);
  // A bin width applies to one field's values.
  if (field.name === "group_by") delete state.options.bin_width;
}
