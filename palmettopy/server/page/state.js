// Everything that the user has entered or selected, and its persistence across reloads.

const STORAGE_KEY = `palmettopy ${location.pathname}`;

// The options that describe one model's text. All others apply to every model.
export const MODEL_OPTIONS = ["topics_format", "topics_column"];

// The options that only the table of groups uses.
export const GROUP_OPTIONS = ["group_by", "bin_width", "whole_groups"];

// `sourceName` is the name of the file or example that `text` came from, or "" if it was typed.
export const createModel = ({ name, text = "", sourceName = "", topics_format = "", topics_column = "" }) => ({
  name,
  text,
  sourceName,
  topics_format,
  topics_column,
});

// Shared links contain this object, so its keys must stay readable.
export const state = {
  // Models by integer id, and so in the order of their creation.
  models: { 0: createModel({ name: "Model 1" }) },
  // The id of the model whose text and topics are displayed.
  current: "0",
  // The values of the form's named fields, by API parameter name.
  options: {},
  // The selected measures, or null for the defaults.
  measures: null,
  // The topic table's order ("given", "worst" or "best"), and its sort measure, or null for the default.
  order: "given",
  by: null,
  // The measure under which models are compared, or null for the default.
  leadMeasure: null,
  // The measure in the table of groups, or null for the default.
  groupMeasure: null,
};

// Stacks of the steps that undo.js defines.
export const undoHistory = { undoStack: [], redoStack: [] };

export const getCurrentModel = () => state.models[state.current];
export const getModelName = (id) => state.models[id].name.trim() || `Model ${Number(id) + 1}`;
export const hasText = (model) => Boolean(model.text.trim());

// Returns a well-formed state from untrusted data, or throws. The server validates the options' values.
export function parseState({ models, current, options, measures, order, by, leadMeasure = null, groupMeasure = null }) {
  const { topics_format, topics_column, ...sharedOptions } = options;
  const entries = Object.entries(models).map(([id, data]) => [
    id,
    createModel({ topics_format, topics_column, ...data }),
  ]);
  const strings = [order, ...(measures ?? []), ...entries.flatMap(([, model]) => Object.values(model))];
  const hasValidIds = Object.hasOwn(models, current) && entries.every(([id]) => /^\d{1,9}$/.test(id));
  if (!hasValidIds || strings.some((value) => typeof value !== "string")) throw new TypeError("Invalid state.");
  return {
    models: Object.fromEntries(entries),
    current: String(current),
    options: sharedOptions,
    measures,
    order,
    by,
    leadMeasure,
    groupMeasure,
  };
}

// Saves the state in sessionStorage, with the undo history if the quota allows. Returns whether the state was saved.
export function saveState() {
  return [{ state, undoHistory }, { state }, null].some((data) => {
    try {
      sessionStorage.setItem(STORAGE_KEY, JSON.stringify(data));
      return Boolean(data);
    } catch {
      return false;
    }
  });
}

// Returns false if nothing was saved, or if the browser forbids storage.
export function restoreState() {
  try {
    const saved = JSON.parse(sessionStorage.getItem(STORAGE_KEY));
    Object.assign(state, parseState(saved.state));
    Object.assign(undoHistory, saved.undoHistory);
    return true;
  } catch {
    return false;
  }
}
